"""`jalon crew`, and `jalon check` of a crew file. Both give every problem of the file before anything is started."""

from collections.abc import Sequence
from pathlib import Path

from ....activities.crews.start import ResolvedCrew, with_tools_checked
from ....core.base.budget import Limits
from ....core.base.data import JsonObject
from ....core.base.errors import Invalid, JalonError, Problem
from ....core.base.paths import has
from ....core.config.settings import Options
from ....core.crews.graph import mermaid
from ....core.crews.reading import filled, is_crew, read_crew
from ....core.documents import Document
from ....core.runs.requests import check_run_id
from ....worker.configuration import Project, load_project
from ....worker.plugin import JalonPlugin
from ...client.crews import crew_document
from ...client.handle import RunHandle
from ...client.jalon import Jalon
from ..commands.registration import Exit
from ..follow.follow import FollowOptions, follow
from ..output import complain, say, show, show_json
from ..views.crews import crew_view
from ..views.text import counted, dotted, duration
from .check import plugin_of, warn


async def start_crew(
    config: Path | None,
    file: Path,
    flags: FollowOptions,
    *,
    inputs: JsonObject,
    context: JsonObject,
    untrusted: Sequence[str],
    run_id: str | None,
    by: str | None,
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
        crew = (await with_tools_checked(plugin.resources, reading)).valid()
        if lack := (await ResolvedCrew.of(plugin.resources, crew, Options(**options))).lack:
            raise JalonError(lack)

    async def begin(jalon: Jalon) -> RunHandle:
        return await jalon.crew(
            reading.valid(), inputs=inputs, context=context, id=run_id, untrusted=untrusted, by=by, **options
        )

    return await follow(project, begin, flags, vet=vet)


def crew_in(file: Path) -> Document | None:
    """None if the file is a plan, or cannot be read at all, which the check of a plan then says."""
    try:
        document = crew_document(file)
    except Invalid as error:
        if error.problems[0].file != str(file):  # the other file of a pair
            raise
        return None
    return document if is_crew(document.data) else None


async def check_crew(
    document: Document,
    project: Project,
    inputs: JsonObject | None,
    options: JsonObject,
    *,
    as_mermaid: bool,
    as_json: bool,
) -> Exit:
    resolved = None
    async with plugin_of(project) as plugin:
        reading = await with_tools_checked(plugin.resources, read_crew(document, inputs))
        if not reading.problems:
            resolved = await ResolvedCrew.of(
                plugin.resources, filled(reading.valid(), inputs or {}), Options(**options)
            )
    warnings = (*reading.warnings, *([Problem(message=resolved.lack)] if resolved and resolved.lack else []))
    if as_json:
        crew = resolved and resolved.crew.model_dump(mode="json", exclude_defaults=True)
        found = {"ok": resolved is not None, "problems": reading.problems, "warnings": warnings}
        drawn = {"mermaid": mermaid(resolved.crew)} if resolved and as_mermaid else {}
        show_json(found | {"crew": crew, "budget": resolved and resolved.lead.agent.limits} | drawn)
    elif resolved:
        lead = resolved.lead.agent
        if as_mermaid:
            print(mermaid(resolved.crew))
        else:
            show(crew_view(resolved.crew, resolved.roster, dotted(lead.tier, _allowance(lead.limits))))
        warn(warnings)
        say(("✓ ", "green"), f"{document.file} is valid")
    else:
        warn(warnings)
        complain(Invalid(reading.problems))
    return Exit.DONE if resolved else Exit.FAILED


def _allowance(limits: Limits) -> str:
    counts = (counted(limits.tool_calls, "tool call"), counted(limits.tokens or 0, "token"), duration(limits.wall_time))
    return f"at most {', '.join(counts)}, depth {limits.depth}, {counted(limits.spawns, 'spawn')}"
