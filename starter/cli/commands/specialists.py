"""Asking specialists, and looking at them: ask, route and findings."""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from . import options as o
from .registration import command, group

app = group()
SECTION = "Specialists"

_Screen = Annotated[str | None, Option("--screen", metavar="NAME", help="Where in your application the caller is.")]
_Agents = Annotated[
    list[str] | None, Option("--agent", "-a", metavar="NAME", help="Take this specialist, and no other. Repeatable.")
]
_MaxAgents = Annotated[int | None, Option("--max-agents", metavar="N", min=1, help="Take at most this many.")]
_AdminKey = Annotated[
    str | None, Option("--admin-key", metavar="KEY", envvar="JALON_ADMIN_KEY", help="What --refresh needs.")
]


@command(app, SECTION)
async def ask(
    question: Annotated[str, Argument(metavar="QUESTION", help="What you want to know, in words.")],
    screen: _Screen = None,
    agents: _Agents = None,
    max_agents: _MaxAgents = None,
    model: o.ModelOption = None,
    refresh: Annotated[bool, Option("--refresh", help="Have stored findings made again, for later questions.")] = False,
    admin_key: _AdminKey = None,
    context: o.ContextOption = None,
    run_id: o.IdOption = None,
    config: o.ConfigOption = None,
    as_json: o.JsonFlag = False,
) -> int:
    """Put a question to the specialists, and print an answer that rests on their findings."""
    from ..actions.ask import ask_panel
    from ..arguments import read_pairs

    return await ask_panel(
        config,
        question,
        as_json,
        screen=screen,
        agents=agents or (),
        max_agents=max_agents,
        model=model,
        refresh=refresh,
        admin_key=admin_key or os.environ.get("JALON_ADMIN_KEY"),  # `.env` is read after the flags
        context=read_pairs("--context", context),
        id=run_id,
    )


@command(app, SECTION)
async def route(
    question: Annotated[str | None, Argument(metavar="QUESTION", show_default=False)] = None,
    file: Annotated[Path | None, Option("--file", "-f", metavar="FILE", help="A question on each line.")] = None,
    screen: _Screen = None,
    agents: _Agents = None,
    max_agents: _MaxAgents = None,
    model: o.ModelOption = None,
    config: o.ConfigOption = None,
    as_json: o.JsonFlag = False,
) -> None:
    """Show which specialists a question would go to, and why. It calls none of them."""
    from ..actions.route import questions_in, show_routes

    questions = questions_in(question, file)
    await show_routes(
        config, questions, as_json, screen=screen, agents=agents or (), max_agents=max_agents, model=model
    )


@command(app, SECTION)
async def findings(
    agents: Annotated[list[str] | None, Option("--agent", "-a", metavar="NAME", help="Only this specialist.")] = None,
    config: o.ConfigOption = None,
    as_json: o.JsonFlag = False,
) -> None:
    """List the stored findings with their ages, and each specialist's latency."""
    from ....core.specialists.selection import known_specialist
    from ....worker.configuration import load_project
    from ...client.specialists import holdings
    from ..actions.find import opened_store
    from ..output import say, show_either, stdout_reserved
    from ..views.specialists import holdings_view

    with stdout_reserved(), opened_store(config) as store:
        held = await holdings(store, load_project(config))
    for name in agents or ():
        known_specialist(name, [each.agent for each in held])
    held = [each for each in held if not agents or each.agent in agents]
    if held or as_json:
        show_either(as_json, held, holdings_view(held))
    else:
        say("There are no specialists: put @specialist functions in a file named under `tools:`.")
