"""The first activity of a crew: its file, held against the worker's tools and models, and fixed for good."""

from dataclasses import dataclass, replace

from ...core.base.errors import Invalid, JalonError, Problem
from ...core.base.paths import listed
from ...core.config.settings import Options
from ...core.contracts.activities import RawInput, StartResult
from ...core.contracts.crews import BEGIN_CREW, CrewRequest
from ...core.crews.crew import Crew
from ...core.crews.events import CrewFormed, TaskOutline
from ...core.crews.graph import places_of
from ...core.crews.reading import ParsedCrew, filled, read_crew
from ...core.documents import Document, read_document
from ...core.policy.checking import check_not_looser
from ...core.reports.temporal_ui import title_of
from ...core.runs.events import Started
from ...core.runs.requests import digests_of
from ...core.tree.agents import AgentRegistry, by_words, grants
from ...core.tree.tools import DELEGATE_WORK
from ..approvers.requesters import check_overrides, requester_of
from ..retries.earlier_run import EarlierRun
from ..runs.resolved_agent import ResolvedAgent
from ..runs.start import read_request, start_result, untrusted_in
from ..runtime.context import ActivityContext, blocking
from ..runtime.handler import serves
from ..runtime.resources import WorkerResources


@dataclass(frozen=True)
class ResolvedCrew:
    """A valid crew, with the agents that it comes to on one worker."""

    crew: Crew
    lead: ResolvedAgent
    roster: AgentRegistry

    @classmethod
    async def of(cls, resources: WorkerResources, crew: Crew, options: Options) -> "ResolvedCrew":
        settings = crew.lead(resources.defaults, options)
        if options.dry_run:
            raise JalonError("a crew has no dry run, since each task rests on what the last one wrote")
        if policy := resources.policy:
            settings = settings.model_copy(update={"policy": policy})
            if policy.lock_tier:  # whoever starts a crew also writes its file
                check_not_looser(Crew(agents=crew.agents).lead(resources.defaults, Options()), settings)
        cast = [
            await ResolvedAgent.as_agent(resources, name, crew.agent(name, settings, options)) for name in crew.agents
        ]
        roster = AgentRegistry.of(each.member(resources) for each in cast)
        # Its own calls are the claims and the reviews, which a manager's model makes if there is one.
        model = roster.members[crew.manager].agent.model if crew.manager else settings.model or cast[0].agent.model
        lead = await ResolvedAgent.as_agent(
            resources, title_of(crew.name), settings.model_copy(update={"tools": (), "model": model})
        )
        return cls(crew, replace(lead, roster=roster), roster)

    @property
    def lack(self) -> str | None:
        role = "planner" if self.lead.agent.planning == "always" else "direct"
        if all(role in member.models for member in self.roster.members.values()):
            return None
        return "a crew needs a model: pass --model, or set `model` in the crew file or in jalon.yaml"


async def with_tools_checked(resources: WorkerResources, reading: ParsedCrew) -> ParsedCrew:
    problems: list[Problem] = []
    for path, name in reading.tools():
        try:
            await resources.toolbox.granted([name])
        except Invalid as error:
            problems.append(reading.document.problem(path, f'agent "{path[1]}": {error}'))
    if problems:
        known = listed(resources.toolbox.names())
        problems.append(Problem(message=f"add a missing tool under `tools` or `mcp` in jalon.yaml (there are {known})"))
    return reading.with_problems(problems)


@serves(BEGIN_CREW)
async def begin_crew(context: ActivityContext, given: RawInput) -> StartResult:
    request = await read_request(context, CrewRequest, given.input)
    sender = await requester_of(context, request)
    if earlier := request.retry and await EarlierRun.of(context, request.retry):
        request = await earlier.request(request)
    written = request.crew
    reading = await blocking(
        lambda: read_crew(read_document(written) if isinstance(written, str) else Document(written), request.inputs)
    )
    crew = filled((await with_tools_checked(context.resources, reading)).valid(), request.inputs)
    resolved = await ResolvedCrew.of(context.resources, crew, request.options)
    if earlier:
        resolved = replace(resolved, lead=replace(resolved.lead, held_to=await earlier.policies()))
    if resolved.lack:
        raise JalonError(resolved.lack)
    own = Crew(agents=crew.agents).lead(context.resources.defaults, Options())
    check_overrides(context, sender, own, resolved.lead.agent)
    started = Started(
        run=context.run.id,
        kind="crew",
        title=title_of(crew.title),
        request=context.keep(crew.title),
        inputs=context.keep(request.inputs),
        untrusted=untrusted_in(request, resolved.lead),
        given=digests_of(request),
        requester=earlier.requester if earlier else sender,
        setup=await resolved.lead.setup(context),
    )
    return await start_result(context, request, (started, _formed(context, crew, resolved.roster)))


def _formed(context: ActivityContext, crew: Crew, roster: AgentRegistry) -> CrewFormed:
    members = list(roster.members.values())
    places = places_of(crew) if crew.process == "graph" else {}
    tasks = (
        TaskOutline(
            id=name,
            title=title_of(task.description),
            agent=task.agent,
            matches=by_words(f"{name} {task.description} {task.expected_output}", members),
            dependencies=() if places else task.needs,
            human_input=task.human_input,
            typed=bool(task.output),
            place=places.get(name),
        )
        for name, task in crew.work.items()
    )
    return CrewFormed(
        name=title_of(crew.name),
        process=crew.process,
        agents=tuple(crew.agents),
        manager=crew.manager,
        delegators=tuple(member.name for member in members if grants(member.tools, DELEGATE_WORK)),
        tasks=tuple(tasks),
        crew=context.keep(crew.model_dump(mode="json")).reference(),
    )
