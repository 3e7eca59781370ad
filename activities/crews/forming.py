"""The first activity of a crew: its file, held against the worker's tools and models, and fixed for good."""

from dataclasses import dataclass, replace

from ...core.contracts.crews import BEGIN_CREW, CrewRequest
from ...core.contracts.operations import Beginning, Given
from ...core.crews.crew import Crew
from ...core.crews.events import CrewFormed, TaskOutline
from ...core.crews.reading import Reading, filled, read_crew
from ...core.crews.roster import Roster, by_words, grants
from ...core.crews.tools import DELEGATE_WORK
from ...core.documents import Document, read_document
from ...core.errors import Invalid, JalonError, Problem
from ...core.paths import listed
from ...core.runs.details import title_of
from ...core.runs.events import Started
from ...core.settings import Options
from ..job import Job, blocking
from ..runs.beginning import Casting, pinned, read_request
from ..serving import serves
from ..site import Site


@dataclass(frozen=True)
class Company:
    """A valid crew, with the agents that it comes to on one worker."""

    crew: Crew
    lead: Casting
    roster: Roster

    @classmethod
    async def of(cls, site: Site, crew: Crew, options: Options) -> "Company":
        settings = crew.lead(site.defaults, options)
        cast = [await Casting.as_agent(site, name, crew.agent(name, settings, options)) for name in crew.agents]
        roster = Roster.of(each.member(site) for each in cast)
        # Its own calls are the claims and the reviews, which a manager's model makes if there is one.
        model = roster.members[crew.manager].agent.model if crew.manager else settings.model or cast[0].agent.model
        lead = await Casting.as_agent(
            site, title_of(crew.name), settings.model_copy(update={"tools": (), "model": model})
        )
        return cls(crew, replace(lead, roster=roster), roster)

    @property
    def lack(self) -> str | None:
        role = "planner" if self.lead.agent.planning == "always" else "direct"
        if all(role in member.models for member in self.roster.members.values()):
            return None
        return "a crew needs a model: pass --model, or set `model` in the crew file or in jalon.yaml"


async def with_tools_checked(site: Site, reading: Reading) -> Reading:
    problems: list[Problem] = []
    for path, name in reading.tools():
        try:
            await site.toolbox.granted([name])
        except Invalid as error:
            problems.append(reading.document.problem(path, f'agent "{path[1]}": {error}'))
    if problems:
        known = listed(site.toolbox.names())
        problems.append(Problem(message=f"add a missing tool under `tools` or `mcp` in jalon.yaml (there are {known})"))
    return reading.with_problems(problems)


@serves(BEGIN_CREW)
async def begin_crew(job: Job, given: Given) -> Beginning:
    request = await read_request(job, CrewRequest, given.input)
    written = request.crew
    reading = await blocking(
        lambda: read_crew(read_document(written) if isinstance(written, str) else Document(written), request.inputs)
    )
    crew = filled((await with_tools_checked(job.site, reading)).valid(), request.inputs)
    company = await Company.of(job.site, crew, request.options)
    if company.lack:
        raise JalonError(company.lack)
    started = Started(
        run=job.run.id,
        kind="crew",
        title=title_of(crew.title),
        request=job.keep(crew.title),
        inputs=job.keep(request.inputs),
        setup=await company.lead.setup(job),
    )
    return Beginning(run=pinned(job, request), events=(started, _formed(job, crew, company.roster)))


def _formed(job: Job, crew: Crew, roster: Roster) -> CrewFormed:
    members = list(roster.members.values())
    tasks = (
        TaskOutline(
            id=name,
            title=title_of(task.description),
            agent=task.agent,
            matches=by_words(f"{name} {task.description} {task.expected_output}", members),
            dependencies=task.dependencies,
            human_input=task.human_input,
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
        crew=job.keep(crew.model_dump(mode="json")).reference(),
    )
