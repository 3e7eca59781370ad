"""The first activity of a run, which fixes for good what the run needs of the configuration."""

from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

from pydantic import ValidationError

from ...core.base.data import Json, JsonObject
from ...core.base.errors import Invalid, JalonError, faults_of
from ...core.base.tools import ToolSpec
from ...core.config.settings import Agent, Options
from ...core.contracts.activities import BEGIN, AgentSnapshot, RawInput, StartResult
from ...core.contracts.workflows import Request, RunRequest
from ...core.kinds import Event
from ...core.plans.plan import Plan
from ...core.plans.reading import parse_plan, plan_from
from ...core.plans.revisions import lay_out
from ...core.plans.validation import Checked, ValidationContext, validate
from ...core.reports.temporal_ui import title_of
from ...core.runs.events import VERSION, ModeChosen, PlanRevised, Setup, Started, Stopping
from ...core.runs.modes import ModeChoice, choose_mode
from ...core.runs.requests import check_sizes, digests_of
from ...core.tree.agents import AgentRegistry, Member, has_peers
from ..runtime.context import ActivityContext, blocking
from ..runtime.handler import serves
from ..runtime.resources import WorkerResources
from ..telemetry.traces import start_trace
from ..tools.threads import computed
from .journal import forgotten_writes, sealed_ending

ROLES = ("planner", "critic", "step", "direct")
R = TypeVar("R", bound=Request)


@dataclass(frozen=True)
class ResolvedAgent:
    """An agent as one run has it."""

    name: str
    agent: Agent
    tools: dict[str, ToolSpec]
    models: dict[str, str]
    roster: AgentRegistry | None = None

    @classmethod
    async def of(
        cls, resources: WorkerResources, name: str | None, options: Options, plan: Plan | None = None
    ) -> "ResolvedAgent":
        name, agent = resources.agent(name)
        if plan:
            asked = plan.model_dump(include={"gate", "on_failure", "eager"}, exclude_none=True)
            agent = agent.given(Options(**asked))
        return await cls.as_agent(resources, name, agent.given(options))

    @classmethod
    async def as_agent(cls, resources: WorkerResources, name: str, agent: Agent) -> "ResolvedAgent":
        models = {role: model for role in ROLES if (model := resources.models.name(role, agent.model))}
        return cls(name, agent, await resources.tools_of(name, agent), models)

    async def among_peers(self, resources: WorkerResources) -> "ResolvedAgent":
        """With the configuration's other agents, if it can address them. They have its model unless they name one."""
        if not has_peers(self.tools):
            return self
        members: list[Member] = []
        # A root that undoes its tree's writes must find them all still standing.
        shared = {"on_failure": "stop"} if self.agent.on_failure == "undo" else {}
        for name, agent in {**resources.agents, self.name: self.agent}.items():
            agent = agent.model_copy(update={"model": agent.model or self.agent.model, **shared})
            members.append((await self.as_agent(resources, name, agent)).member(resources))
        return replace(self, roster=AgentRegistry.of(members))

    def member(self, resources: WorkerResources) -> Member:
        intents = resources.handlers.intents(self.name)
        return Member(name=self.name, agent=self.agent, tools=self.tools, models=self.models, intents=intents)

    def check(self, resources: WorkerResources, plan: Plan, inputs: JsonObject | None) -> Checked:
        ungranted = set(resources.toolbox.names()) - self.tools.keys()
        steps, has_model = self.agent.limits.steps, "step" in self.models
        readers = resources.toolbox.readers
        return validate(plan, ValidationContext(self.tools, ungranted, inputs, (), steps, has_model, readers))

    async def setup(self, context: ActivityContext) -> Setup:
        brief = AgentSnapshot(agent=self.agent, tools=self.tools)
        if self.roster:
            roster = context.keep(self.roster.model_dump(mode="json")).reference()
            brief = AgentSnapshot(agent=self.agent, tools=self.roster.introduced(self.name, self.tools), roster=roster)
        return Setup(
            version=VERSION,
            agent=self.name,
            options=Options.model_construct(**{name: getattr(self.agent, name) for name in Options.model_fields}),
            limits=self.agent.limits,
            tools={name: spec.pin() for name, spec in self.tools.items()},
            brief=context.keep(brief.model_dump(mode="json")).reference(),
            models=self.models,
            max_iterations=self.agent.max_iterations,
            hooks=tuple(context.resources.hooks) if context.run.id == context.run.root else (),
            searchable=await context.resources.search_attributes.registered(),
        )


@serves(BEGIN)
async def begin(context: ActivityContext, given: RawInput) -> StartResult:
    if ending := await sealed_ending(context):
        return ending
    request = await read_request(
        context, RunRequest, {"request": given.input} if isinstance(given.input, str) else given.input
    )
    plan = None if request.plan is None else await blocking(read_plan, request.plan)
    if not (plan or request.request.strip()):
        raise JalonError('there is nothing to do: give a "request" or a "plan"')
    resolved = await (await ResolvedAgent.of(context.resources, request.agent, request.options, plan)).among_peers(
        context.resources
    )
    return await start_result(context, request, await first_events(context, resolved, request, plan))


async def first_events(
    context: ActivityContext, resolved: ResolvedAgent, request: RunRequest, plan: Plan | None
) -> tuple[Event, ...]:
    """A run's first events."""
    text = request.request or (plan.goal if plan else "")
    started = Started(
        run=context.run.id,
        root=None if context.run.root == context.run.id else context.run.root,
        title=title_of(text),
        request=context.keep(text),
        inputs=context.keep(request.inputs),
        given=digests_of(request),
        setup=await resolved.setup(context),
    )
    if plan:
        supplied = ModeChosen(choice=ModeChoice(mode="orchestrated", reasons=("a plan was supplied",)))
        checked = await computed(partial(resolved.check, context.resources, plan, request.inputs))
        if checked.problems:
            return started, supplied, Stopping(status="failed", reason=str(Invalid(checked.problems[:50])))
        outline, layout = lay_out(checked.plan, resolved.tools, context.keep, None, {})
        return started, supplied, PlanRevised(origin="supplied", outline=outline, layout=layout)
    choice = choose_mode(resolved.agent, text, inputs=len(request.inputs), tools=len(resolved.tools))
    if ("direct" if choice.mode == "direct" else "planner") in resolved.models:
        return started, ModeChosen(choice=choice)
    reason = "a request needs a model: set `model` in jalon.yaml or pass --model, or give a plan with --plan"
    return started, ModeChosen(choice=choice), Stopping(status="failed", reason=reason)


async def read_request(context: ActivityContext, kind: type[R], given: Json) -> R:
    try:
        request = kind.model_validate(given)
        if request.stored:
            request = kind.model_validate(given | await context.load(request.stored))
    except ValidationError as error:
        fields = ", ".join(name for name in kind.model_fields if name not in ("stored", "trace"))
        raise JalonError(f"the input is malformed ({faults_of(error)}): give one JSON object with {fields}") from None
    check_sizes(request)
    return request


async def start_result(context: ActivityContext, request: Request, events: tuple[Event, ...]) -> StartResult:
    """Ties the run from now on to this worker's store, and to a trace."""
    run = context.run
    trace = (request.trace or start_trace(run.id)) if run.id == run.root else run.trace
    if context.execution != run.origin:  # it was reset to its very beginning
        events += await forgotten_writes(context)
    run = run.model_copy(update={"store": context.store.id, "context": request.context, "trace": trace})
    return StartResult(run=run, events=events)


def read_plan(plan: JsonObject | str) -> Plan:
    return parse_plan(plan) if isinstance(plan, str) else plan_from(plan)
