"""Commands about a project's files, none of which needs a server: init, check, tools and schema."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from .options import (
    AgentOption,
    BudgetOption,
    ConfigOption,
    ContextOption,
    InputOption,
    JsonFlag,
    ModelOption,
    TierOption,
    UntrustedOption,
)
from .registration import Exit, command, group

app = group()
SECTION = "Projects"


@command(app, SECTION)
def init(
    folder: Annotated[Path | None, Argument(metavar="DIR", help="By default, the current folder.")] = None,
    config: ConfigOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Write a small project to start from."""
    from ..actions.init import write_shop
    from ..output import show_either
    from ..views import text

    folder = folder or (config.parent if config and config.suffix else config) or Path()
    files = write_shop(folder)
    enter = [] if folder.samefile(Path()) else [f"cd {shlex.quote(str(folder))}"]
    lines = [text.line(("✓ ", "green"), f"Wrote {', '.join(files)}"), text.BLANK, text.line("Try it:")]
    lines += map(text.command, [*enter, "jalon run --plan refund.yaml"])
    show_either(as_json, {"folder": folder.absolute(), "files": files}, lines)


@command(app, SECTION)
async def check(
    file: Annotated[Path, Argument(metavar="FILE", help="A plan or a crew, in YAML or JSON.")],
    mermaid: Annotated[bool, Option("--mermaid", help="Draw it as a Mermaid flowchart.")] = False,
    agent: AgentOption = None,
    inputs: InputOption = None,
    model: ModelOption = None,
    tier: TierOption = None,
    budget: BudgetOption = None,
    context: ContextOption = None,
    untrusted: UntrustedOption = None,
    config: ConfigOption = None,
    as_json: JsonFlag = False,
) -> Exit:
    """Validate a plan or a crew against the project's tools, and draw it."""
    from ....core.base.errors import JalonError
    from ....worker.configuration import load_project
    from ..actions.check import check_file, show_check
    from ..actions.crew import check_crew, crew_in
    from ..arguments import read_options, read_pairs

    given = read_pairs("--input", inputs) if inputs else None
    options = read_options(model=model, tier=tier, budget=budget)
    if crew := crew_in(file):
        if agent:
            raise JalonError(f"--agent is for plans, and {file} is a crew")
        return await check_crew(crew, load_project(config), given, options, as_mermaid=mermaid, as_json=as_json)
    findings = await check_file(
        file, load_project(config), agent, given, options, read_pairs("--context", context), untrusted or ()
    )
    show_check(findings, as_mermaid=mermaid, as_json=as_json)
    return Exit.FAILED if findings.problems else Exit.DONE


@command(app, SECTION)
async def tools(agent: AgentOption = None, config: ConfigOption = None, as_json: JsonFlag = False) -> None:
    """List the tools, with their arguments, and say which of them write."""
    from ....worker.configuration import load_project
    from ..actions.check import list_tools
    from ..output import say, show_either
    from ..views.tools import tools_view

    granted, others = await list_tools(load_project(config), agent)
    show_either(
        as_json, [spec.model_dump(mode="json") | {"writes": spec.writes} for spec in granted], tools_view(granted)
    )
    if not granted:
        say("No tool is granted: name a file of @tool functions under `tools:` in jalon.yaml, or try `jalon init`.")
    if others:
        say((f"Granted only by name, in an agent's `tools`: {', '.join(others)}", "dim"))


@command(app, SECTION)
def schema(
    kind: Annotated[str, Argument(metavar="KIND", help="plan, crew or configuration.")] = "plan",
    config: ConfigOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Print the JSON Schema of a kind of file, for an editor."""
    from ..actions.schema import schema_of
    from ..output import show_json

    show_json(schema_of(kind))
