"""Telling a run what to do: approve, reject, edit, answer, resolve, pause, resume and cancel."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from . import options as o
from .registration import command, group

app = group()
SECTION = "Decisions"

GateOption = Annotated[str | None, Option("--gate", "-g", metavar="ID", help="By default, the one that is open.")]
ByOption = Annotated[str | None, Option("--by", metavar="NAME", help="Who decides. By default, your login name.")]


@command(app, SECTION)
async def approve(
    run: o.RunArgument,
    gate: GateOption = None,
    skip: Annotated[
        list[str] | None, Option(metavar="CALL", help="Leave out a call, by id or by position from 0. Repeatable.")
    ] = None,
    by: ByOption = None,
    key: o.KeyOption = None,
    yes: o.YesFlag = False,
    detach: o.DetachFlag = False,
    config: o.ConfigOption = None,
    as_json: o.JsonFlag = False,
) -> int:
    """Approve a plan, calls or an output, and follow the run."""
    from ..arguments import read_skips, sender
    from ..follow.follow import FollowOptions, rejoin

    flags = FollowOptions(yes, detach=detach, as_json=as_json, key=key)
    return await rejoin(config, run, flags, lambda it: it.approve(gate, skip=read_skips(skip), by=sender(by)))


@command(app, SECTION)
async def reject(
    run: o.RunArgument,
    gate: GateOption = None,
    feedback: Annotated[
        str | None, Option("--feedback", "-f", metavar="TEXT", help="What to change. A model then plans again.")
    ] = None,
    by: ByOption = None,
    key: o.KeyOption = None,
    detach: o.DetachFlag = False,
    config: o.ConfigOption = None,
    as_json: o.JsonFlag = False,
) -> int:
    """Reject what a gate shows, with or without feedback."""
    from ..arguments import sender
    from ..follow.follow import FollowOptions, rejoin

    flags = FollowOptions(detach=detach, as_json=as_json, key=key)
    return await rejoin(config, run, flags, lambda it: it.reject(gate, feedback=feedback, by=sender(by)))


@command(app, SECTION)
async def edit(
    run: o.RunArgument,
    gate: GateOption = None,
    plan: Annotated[
        Path | None, Option("--plan", "-p", metavar="FILE", help="The new plan. By default, $EDITOR opens.")
    ] = None,
    changes: Annotated[
        list[str] | None,
        Option("--set", metavar="STEP.ARG=VALUE", help="Change one argument. STEP.ARG:=JSON gives data. Repeatable."),
    ] = None,
    by: ByOption = None,
    key: o.KeyOption = None,
    yes: o.YesFlag = False,
    detach: o.DetachFlag = False,
    config: o.ConfigOption = None,
    as_json: o.JsonFlag = False,
) -> int:
    """Change an argument, or replace the plan that waits."""
    from ..actions.edit import edit_decision
    from ..arguments import read_pairs, sender
    from ..follow.follow import FollowOptions, rejoin

    flags = FollowOptions(yes, detach=detach, as_json=as_json, key=key)
    return await rejoin(config, run, flags, edit_decision(gate, plan, read_pairs("--set", changes), sender(by)))


@command(app, SECTION)
async def answer(
    run: o.RunArgument,
    text: Annotated[str, Argument(metavar="TEXT", help="Your answer.")],
    gate: GateOption = None,
    by: ByOption = None,
    key: o.KeyOption = None,
    yes: o.YesFlag = False,
    detach: o.DetachFlag = False,
    config: o.ConfigOption = None,
    as_json: o.JsonFlag = False,
) -> int:
    """Answer a run's question."""
    from ..arguments import sender
    from ..follow.follow import FollowOptions, rejoin

    flags = FollowOptions(yes, detach=detach, as_json=as_json, key=key)
    return await rejoin(config, run, flags, lambda it: it.answer(gate, text, by=sender(by)))


@command(app, SECTION)
async def resolve(
    run: o.RunArgument,
    outcome: Annotated[Literal["done", "not-done"], Option(help="Whether the write took effect.")],
    output: Annotated[str, Option(metavar="JSON", help="What it returned, for later steps.")] = "null",
    gate: GateOption = None,
    by: ByOption = None,
    key: o.KeyOption = None,
    yes: o.YesFlag = False,
    detach: o.DetachFlag = False,
    config: o.ConfigOption = None,
    as_json: o.JsonFlag = False,
) -> int:
    """Say whether a write with an unknown outcome happened."""
    from ..arguments import read_data, sender
    from ..follow.follow import FollowOptions, rejoin

    flags, returned = FollowOptions(yes, detach=detach, as_json=as_json, key=key), read_data("--output", output)
    return await rejoin(config, run, flags, lambda it: it.resolve(gate, outcome, returned, by=sender(by)))


@command(app, SECTION)
async def pause(
    run: o.RunArgument,
    by: ByOption = None,
    key: o.KeyOption = None,
    detach: o.DetachFlag = False,
    config: o.ConfigOption = None,
    as_json: o.JsonFlag = False,
) -> int:
    """Hold a run before its next step."""
    from ..arguments import sender
    from ..follow.follow import FollowOptions, rejoin

    flags = FollowOptions(detach=detach, as_json=as_json, key=key, prompts=False)
    return await rejoin(config, run, flags, lambda it: it.pause(by=sender(by)))


@command(app, SECTION)
async def resume(
    run: o.RunArgument,
    guidance: Annotated[
        str | None, Option(metavar="TEXT", help="What to change. A model plans the rest again.")
    ] = None,
    by: ByOption = None,
    key: o.KeyOption = None,
    yes: o.YesFlag = False,
    detach: o.DetachFlag = False,
    config: o.ConfigOption = None,
    as_json: o.JsonFlag = False,
) -> int:
    """Let a paused run go on."""
    from ..arguments import sender
    from ..follow.follow import FollowOptions, rejoin

    flags = FollowOptions(yes, detach=detach, as_json=as_json, key=key)
    return await rejoin(config, run, flags, lambda it: it.resume(guidance, by=sender(by)))


@command(app, SECTION)
async def cancel(
    run: o.RunArgument,
    undo: Annotated[bool, Option("--undo", help="Also undo its finished writes, newest first.")] = False,
    by: ByOption = None,
    key: o.KeyOption = None,
    detach: o.DetachFlag = False,
    config: o.ConfigOption = None,
    as_json: o.JsonFlag = False,
) -> int:
    """End a run, once the write under way has finished."""
    from ..arguments import sender
    from ..follow.follow import FollowOptions, rejoin

    flags = FollowOptions(detach=detach, as_json=as_json, key=key)
    return await rejoin(config, run, flags, lambda it: it.cancel(undo, by=sender(by)))
