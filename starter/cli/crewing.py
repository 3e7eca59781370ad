"""`jalon crew`, and `jalon check` of a crew file. Both give every problem of the file before anything is started."""

from pathlib import Path

from ...activities.crews.forming import Company, with_tools_checked
from ...core.budget import Limits
from ...core.crews.reading import filled, is_crew, read_crew
from ...core.data import JsonObject
from ...core.documents import Document
from ...core.errors import Invalid, JalonError, Problem
from ...core.paths import has
from ...core.runs.requests import check_run_id
from ...core.settings import Options
from ...worker.configuration import Project, load_project
from ...worker.plugin import JalonPlugin
from ..client import Jalon
from ..crews import crew_document
from ..handle import RunHandle
from ..views.crews import crew_view
from ..views.text import counted, dotted, duration
from .checking import plugin_of, warn
from .commands import Exit
from .following import Manner, follow
from .output import complain, say, show, show_json


async def start_crew(
    config: Path | None,
    file: Path,
    manner: Manner,
    *,
    inputs: JsonObject,
    context: JsonObject,
    run_id: str | None,
    options: JsonObject,
) -> int:
    project, document = load_project(config), crew_document(file)
    if has(document.data, "steps"):
        raise JalonError(f"{file} is a plan, and not a crew: run it with `jalon run --plan {file}`")
    if run_id is not None:
        check_run_id(run_id)
    reading = read_crew(document, inputs)
    warn(reading.warnings)

    async def vet(plugin: JalonPlugin) -> None:
        crew = (await with_tools_checked(plugin.site, reading)).valid()
        if lack := (await Company.of(plugin.site, crew, Options(**options))).lack:
            raise JalonError(lack)

    async def begin(jalon: Jalon) -> RunHandle:
        return await jalon.crew(reading.valid(), inputs=inputs, context=context, id=run_id, **options)

    return await follow(project, begin, manner, vet=vet)


def crew_in(file: Path) -> Document | None:
    """None if the file is a plan, or cannot be read at all, which the check of a plan then says."""
    try:
        document = crew_document(file)
    except Invalid:
        return None
    return document if is_crew(document.data) else None


async def check_crew(
    document: Document, project: Project, inputs: JsonObject | None, options: JsonObject, *, as_json: bool
) -> Exit:
    company = None
    async with plugin_of(project) as plugin:
        reading = await with_tools_checked(plugin.site, read_crew(document, inputs))
        if not reading.problems:
            company = await Company.of(plugin.site, filled(reading.valid(), inputs or {}), Options(**options))
    warnings = (*reading.warnings, *([Problem(message=company.lack)] if company and company.lack else []))
    if as_json:
        crew = company and company.crew.model_dump(mode="json", exclude_defaults=True)
        found = {"ok": company is not None, "problems": reading.problems, "warnings": warnings}
        show_json(found | {"crew": crew, "budget": company and company.lead.agent.limits})
    elif company:
        lead = company.lead.agent
        show(crew_view(company.crew, company.roster, dotted(lead.tier, _allowance(lead.limits))))
        warn(warnings)
        say(("✓ ", "green"), f"{document.file} is valid")
    else:
        warn(warnings)
        complain(Invalid(reading.problems))
    return Exit.DONE if company else Exit.FAILED


def _allowance(limits: Limits) -> str:
    counts = (counted(limits.tool_calls, "tool call"), counted(limits.tokens or 0, "token"), duration(limits.wall_time))
    return f"at most {', '.join(counts)}, depth {limits.depth}, {counted(limits.spawns, 'spawn')}"
