"""Running a crew file."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from . import options as o
from .registration import command, group
from .runs import SECTION

app = group()


@command(app, SECTION)
async def crew(
    file: Annotated[Path, Argument(metavar="FILE", help="A crew, in YAML or JSON.")],
    inputs: o.InputOption = None,
    model: o.ModelOption = None,
    tier: o.TierOption = None,
    budget: o.BudgetOption = None,
    gate_timeout: Annotated[str | None, Option(metavar="TIME", help="Expire at a gate after, say, 2h.")] = None,
    on_failure: Annotated[str | None, Option(metavar="WHAT", help="stop, or undo the finished writes.")] = None,
    lock: o.LockOption = None,
    context: o.ContextOption = None,
    untrusted: o.UntrustedOption = None,
    subject: o.SubjectOption = None,
    run_id: o.IdOption = None,
    by: o.RequesterOption = None,
    key: o.KeyOption = None,
    yes: o.YesFlag = False,
    yes_plan: o.YesPlanFlag = False,
    detach: o.DetachFlag = False,
    config: o.ConfigOption = None,
    as_json: o.JsonFlag = False,
) -> int:
    """Start a crew of agents, and follow it.

    \b
      jalon crew crew.yaml --input topic=backups --model ollama:smollm3
    """
    from ..actions.crew import start_crew
    from ..arguments import read_options, read_pairs, sender
    from ..follow.follow import FollowOptions

    return await start_crew(
        config,
        file,
        FollowOptions(yes, yes_plan, detach, as_json, key=key),
        inputs=read_pairs("--input", inputs),
        context=read_pairs("--context", context),
        untrusted=untrusted or (),
        run_id=run_id,
        by=sender(by),
        options=read_options(
            model=model,
            tier=tier,
            budget=budget,
            gate_timeout=gate_timeout,
            on_failure=on_failure,
            lock=lock,
            subject=subject,
        ),
    )
