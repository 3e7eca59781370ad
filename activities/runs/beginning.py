"""The first activity of a run, which fixes for good what the run needs of the configuration."""

from dataclasses import dataclass, replace
from typing import TypeVar

from pydantic import ValidationError

from ...core.contracts.operations import BEGIN, Beginning, Brief, Given
from ...core.contracts.workflows import Request, RunRef, RunRequest
from ...core.crews.roster import Member, Roster, has_peers
from ...core.data import Json, JsonObject
from ...core.errors import Invalid, JalonError
from ...core.plans.plan import Plan
from ...core.plans.reading import parse_plan, plan_from
from ...core.plans.revisions import lay_out
from ...core.plans.validation import Checked, Grounds, validate
from ...core.runs.decisions import faults_of
from ...core.runs.details import title_of
from ...core.runs.events import Event, ModeChosen, PlanRevised, Setup, Started, Stopping
from ...core.runs.modes import ModeChoice, choose_mode
from ...core.runs.requests import check_sizes
from ...core.settings import Agent, Options
from ...core.tools import ToolSpec
from ..job import Job, blocking
from ..serving import serves
from ..site import Site
from ..telemetry.traces import start_trace
from .records import sealed_ending

ROLES = ("planner", "critic", "step", "direct")
_LONG_PLAN = 200
R = TypeVar("R", bound=Request)


@dataclass(frozen=True)
class Casting:
    """An agent as one run has it."""

    name: str
    agent: Agent
    tools: dict[str, ToolSpec]
    models: dict[str, str]
    roster: Roster | None = None

    @classmethod
    async def of(cls, site: Site, name: str | None, options: Options, plan: Plan | None = None) -> "Casting":
        name, agent = site.agent(name)
        if plan:
            asked = plan.model_dump(include={"gate", "on_failure", "eager"}, exclude_none=True)
            agent = agent.given(Options(**asked))
        return await cls.as_agent(site, name, agent.given(options))

    @classmethod
    async def as_agent(cls, site: Site, name: str, agent: Agent) -> "Casting":
        models = {role: model for role in ROLES if (model := site.models.name(role, agent.model))}
        return cls(name, agent, await site.tools_of(name, agent), models)

    async def among_peers(self, site: Site) -> "Casting":
        """With the configuration's other agents, if it can address them. They have its model unless they name one."""
        if not has_peers(self.tools):
            return self
        members: list[Member] = []
        # A root that undoes its tree's writes must find them all still standing.
        shared = {"on_failure": "stop"} if self.agent.on_failure == "undo" else {}
        for name, agent in {**site.agents, self.name: self.agent}.items():
            agent = agent.model_copy(update={"model": agent.model or self.agent.model, **shared})
            members.append((await self.as_agent(site, name, agent)).member(site))
        return replace(self, roster=Roster.of(members))

    def member(self, site: Site) -> Member:
        intents = site.handlers.intents(self.name)
        return Member(name=self.name, agent=self.agent, tools=self.tools, models=self.models, intents=intents)

    def check(self, site: Site, plan: Plan, inputs: JsonObject | None) -> Checked:
        ungranted = set(site.toolbox.names()) - self.tools.keys()
        steps, has_model = self.agent.limits.steps, "step" in self.models
        return validate(plan, Grounds(self.tools, ungranted, inputs, max_steps=steps, has_model=has_model))

    async def setup(self, job: Job) -> Setup:
        brief = Brief(agent=self.agent, tools=self.tools)
        if self.roster:
            roster = job.keep(self.roster.model_dump(mode="json")).reference()
            brief = Brief(agent=self.agent, tools=self.roster.introduced(self.name, self.tools), roster=roster)
        return Setup(
            agent=self.name,
            options=Options.model_construct(**{name: getattr(self.agent, name) for name in Options.model_fields}),
            limits=self.agent.limits,
            tools={name: spec.pin() for name, spec in self.tools.items()},
            brief=job.keep(brief.model_dump(mode="json")).reference(),
            models=self.models,
            max_iterations=self.agent.max_iterations,
            hooks=tuple(job.site.hooks) if job.run.id == job.run.root else (),
            searchable=await job.site.search_attributes.registered(),
        )


@serves(BEGIN)
async def begin(job: Job, given: Given) -> Beginning:
    if ending := await sealed_ending(job):
        return ending
    request = await read_request(
        job, RunRequest, {"request": given.input} if isinstance(given.input, str) else given.input
    )
    plan = None if request.plan is None else await blocking(read_plan, request.plan)
    if not (plan or request.request.strip()):
        raise JalonError('there is nothing to do: give a "request" or a "plan"')
    casting = await (await Casting.of(job.site, request.agent, request.options, plan)).among_peers(job.site)
    return Beginning(run=pinned(job, request), events=await opening(job, casting, request, plan))


async def opening(job: Job, casting: Casting, request: RunRequest, plan: Plan | None) -> tuple[Event, ...]:
    """A run's first events."""
    text = request.request or (plan.goal if plan else "")
    started = Started(
        run=job.run.id,
        root=None if job.run.root == job.run.id else job.run.root,
        title=title_of(text),
        request=job.keep(text),
        inputs=job.keep(request.inputs),
        setup=await casting.setup(job),
    )
    if plan:
        supplied = ModeChosen(choice=ModeChoice(mode="orchestrated", reasons=("a plan was supplied",)))
        check = (casting, job.site, plan, request.inputs)
        checked = await blocking(Casting.check, *check) if len(plan.steps) > _LONG_PLAN else Casting.check(*check)
        if checked.problems:
            return started, supplied, Stopping(status="failed", reason=str(Invalid(checked.problems[:50])))
        outline, layout = lay_out(checked.plan, casting.tools, job.keep, None, {})
        return started, supplied, PlanRevised(origin="supplied", outline=outline, layout=layout)
    choice = choose_mode(casting.agent, text, inputs=len(request.inputs), tools=len(casting.tools))
    if ("direct" if choice.mode == "direct" else "planner") in casting.models:
        return started, ModeChosen(choice=choice)
    reason = "a request needs a model: set `model` in jalon.yaml or pass --model, or give a plan with --plan"
    return started, ModeChosen(choice=choice), Stopping(status="failed", reason=reason)


async def read_request(job: Job, kind: type[R], given: Json) -> R:
    try:
        request = kind.model_validate(given)
        if request.stored:
            request = kind.model_validate(given | await job.load(request.stored))
    except ValidationError as error:
        fields = ", ".join(name for name in kind.model_fields if name not in ("stored", "trace"))
        raise JalonError(f"the input is malformed ({faults_of(error)}): give one JSON object with {fields}") from None
    check_sizes(request)
    return request


def pinned(job: Job, request: Request) -> RunRef:
    """The run, tied from now on to this worker's store, and to a trace."""
    run = job.run
    trace = (request.trace or start_trace(run.id)) if run.id == run.root else run.trace
    return run.model_copy(update={"store": job.store.id, "context": request.context, "trace": trace})


def read_plan(plan: JsonObject | str) -> Plan:
    return parse_plan(plan) if isinstance(plan, str) else plan_from(plan)
