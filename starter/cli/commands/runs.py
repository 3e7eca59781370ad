"""Starting runs and looking at them: run, watch, retry, send, list and show."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from . import options as o
from .registration import command, group

app = group()
SECTION = "Runs"


@command(app, SECTION)
async def run(
    request: Annotated[str, Argument(metavar="REQUEST", help="What to do, in words.", show_default=False)] = "",
    plan: Annotated[Path | None, Option("--plan", "-p", metavar="FILE", help="Run this plan, in YAML or JSON.")] = None,
    inputs: o.InputOption = None,
    agent: o.AgentOption = None,
    model: o.ModelOption = None,
    tier: o.TierOption = None,
    planning: Annotated[str | None, Option(metavar="WHEN", help="auto, always or never.")] = None,
    budget: o.BudgetOption = None,
    gate: Annotated[str | None, Option(metavar="WHEN", help="plan, or first_write to run the reads first.")] = None,
    gate_timeout: Annotated[str | None, Option(metavar="TIME", help="Expire at a gate after, say, 2h.")] = None,
    on_failure: Annotated[str | None, Option(metavar="WHAT", help="stop, or undo the finished writes.")] = None,
    eager: Annotated[bool, Option("--eager", help="Start each read as soon as its inputs are ready.")] = False,
    replan: Annotated[bool, Option("--replan", help="Let a model rewrite the plan file if it fails.")] = False,
    no_cache: Annotated[bool, Option("--no-cache", help="Plan afresh, whatever is cached.")] = False,
    lock: o.LockOption = None,
    context: o.ContextOption = None,
    untrusted: o.UntrustedOption = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Make the reads, and only say what each write would need.")
    ] = False,
    subject: o.SubjectOption = None,
    run_id: o.IdOption = None,
    by: o.RequesterOption = None,
    key: o.KeyOption = None,
    thread: o.ThreadOption = None,
    yes: o.YesFlag = False,
    yes_plan: o.YesPlanFlag = False,
    detach: o.DetachFlag = False,
    config: o.ConfigOption = None,
    as_json: o.JsonFlag = False,
) -> int:
    """Start a run, from a request or a plan file, and follow it.

    \b
      jalon run --plan refund.yaml --input order=1043
      jalon run "Refund order 1042" --model ollama:smollm3
    """
    from ..actions.run import start_run
    from ..arguments import read_options, read_pairs, sender
    from ..follow.follow import FollowOptions

    options = read_options(
        model=model,
        tier=tier,
        planning=planning,
        budget=budget,
        gate=gate,
        gate_timeout=gate_timeout,
        on_failure=on_failure,
        lock=lock,
        subject=subject,
        eager=eager or None,
        replan=replan or None,
        dry_run=dry_run or None,
        cache=False if no_cache else None,
    )
    return await start_run(
        config,
        request,
        plan,
        FollowOptions(yes, yes_plan, detach, as_json, key=key),
        agent=agent,
        inputs=read_pairs("--input", inputs),
        context=read_pairs("--context", context),
        untrusted=untrusted or (),
        run_id=run_id,
        by=sender(by),
        thread=thread,
        options=options,
    )


@command(app, SECTION)
async def watch(
    run: o.RunArgument,
    key: o.KeyOption = None,
    yes: o.YesFlag = False,
    yes_plan: o.YesPlanFlag = False,
    config: o.ConfigOption = None,
    as_json: o.JsonFlag = False,
) -> int:
    """Follow a run, and answer its gates."""
    from ..follow.follow import FollowOptions, rejoin

    return await rejoin(config, run, FollowOptions(yes, yes_plan, as_json=as_json, key=key))


@command(app, SECTION)
async def retry(
    run: o.RunArgument,
    from_step: Annotated[
        str | None, Option("--from", metavar="STEP", help="Do this step or task again, and what rests on it.")
    ] = None,
    budget: o.BudgetOption = None,
    key: o.KeyOption = None,
    yes: o.YesFlag = False,
    yes_plan: o.YesPlanFlag = False,
    detach: o.DetachFlag = False,
    config: o.ConfigOption = None,
    as_json: o.JsonFlag = False,
) -> int:
    """Go on from where an ended run stopped, in a new run. No write that stands is made again."""
    from ....worker.configuration import load_project
    from ...client.records import UnknownRun
    from ..arguments import read_options
    from ..connection import is_local
    from ..follow.follow import FollowOptions, follow

    project, limits = load_project(config), read_options(budget=budget).get("budget")
    if is_local() and not project.home.exists():
        raise UnknownRun(run)
    flags = FollowOptions(yes, yes_plan, detach, as_json, key=key)
    return await follow(project, lambda jalon: jalon.get(run).retry(from_step, budget=limits), flags)


@command(app, SECTION)
async def send(
    run: o.RunArgument,
    name: Annotated[str, Argument(metavar="NAME", help="The event's name.")],
    data: Annotated[str, Option(metavar="JSON", help="The output of the step that waits for it.")] = "null",
    event_id: Annotated[str | None, Option("--id", metavar="ID", help="Events with one id count once.")] = None,
    yes: o.YesFlag = False,
    detach: o.DetachFlag = False,
    config: o.ConfigOption = None,
    as_json: o.JsonFlag = False,
) -> int:
    """Send a run an event for wait_for_event, and follow the run."""
    from ..arguments import read_data, sender
    from ..follow.follow import FollowOptions, rejoin

    flags, given = FollowOptions(yes, detach=detach, as_json=as_json), read_data("--data", data)
    return await rejoin(config, run, flags, lambda it: it.send(name, given, id=event_id, by=sender()))


@command(app, SECTION, name="list")
async def list_runs(
    waiting: Annotated[bool, Option("--waiting", "-w", help="Only the runs that wait at a gate.")] = False,
    status: Annotated[str | None, Option("--status", metavar="STATUS", help="Only those with this status.")] = None,
    limit: Annotated[int, Option("--limit", "-n", metavar="N", min=1, max=10**6, help="At most this many.")] = 50,
    config: o.ConfigOption = None,
    as_json: o.JsonFlag = False,
) -> None:
    """List runs, the newest first."""
    from ....worker.configuration import load_project
    from ..actions.find import find_runs
    from ..output import say, show_either
    from ..views.runs import listings_view

    status = "waiting" if waiting else status
    runs = await find_runs(load_project(config), status, limit + 1)
    if runs or as_json:
        show_either(as_json, runs[:limit], listings_view(runs[:limit]))
    else:
        say(f"No run is {status}." if status else "No runs yet: `jalon run` starts one.")
    if len(runs) > limit:
        say(("There are more: raise --limit.", "dim"))


@command(app, SECTION)
async def show(
    run: o.RunArgument,
    prompts: Annotated[bool, Option("--prompts", help="Show each request to a model, and its reply, instead.")] = False,
    config: o.ConfigOption = None,
    as_json: o.JsonFlag = False,
) -> None:
    """Show a run's steps, decisions, gates and result."""
    from ....worker.configuration import load_project
    from ..actions.find import find_report
    from ..output import show_either
    from ..suggestions import project_flags
    from ..views.runs import report_view

    if prompts:
        from ..actions.prompts import show_prompts

        return show_prompts(run, config, as_json=as_json)
    project = load_project(config)
    report = await find_report(project, run)
    show_either(as_json, report, report_view(report, project_flags(project)))
