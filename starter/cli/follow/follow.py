"""What every command that starts or answers a run does: connect, host a worker, follow, and print the outcome."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

from ....core.approvals.gates import GateKind
from ....core.base.errors import JalonError
from ....core.reports.report import Report
from ....worker.configuration import Project, load_project
from ....worker.plugin import JalonPlugin
from ...client.handle import RunHandle
from ...client.jalon import Jalon
from ...client.records import UnknownRun
from ...client.signer import Signer
from ..actions.find import ended_report
from ..commands.registration import Exit
from ..connection import connected, hush_temporal, interruption, is_local
from ..output import say, show_json, stdout_reserved, tell
from ..receipts import Decide, taken
from ..suggestions import project_flags, suggestion
from ..terminal import someone_is_there
from ..views.gates import next_steps
from ..views.runs import outcome_view, receipt_row
from ..views.text import BLANK, line
from .progress import Progress
from .session import FollowSession

Begin: TypeAlias = Callable[[Jalon], Awaitable[RunHandle]]
Vet: TypeAlias = Callable[[JalonPlugin], Awaitable[None]]

_GLANCE_SECONDS = 1


@dataclass(frozen=True)
class FollowOptions:
    """How to follow: the flags that following commands share, and the view."""

    yes: bool = False
    yes_plan: bool = False
    detach: bool = False
    as_json: bool = False
    prompts: bool = field(default_factory=someone_is_there)
    progress: Progress = field(default_factory=Progress)
    json_of: Callable[[Report], object] = lambda report: report
    key: Path | None = None

    @property
    def automatic(self) -> tuple[GateKind, ...]:
        return ("plan", "confirm", "review") if self.yes else ("plan",) if self.yes_plan else ()


async def follow(
    project: Project, begin: Begin, flags: FollowOptions, *, vet: Vet | None = None, decide: Decide | None = None
) -> int:
    """Follows the run that `begin` starts or finds, prints what came of it, and gives the exit status.

    `vet` may refuse the request before anything is started. It is called only on the local server: another's workers
    may have tools and models that are not here. `decide` sends a decision first.
    """
    if flags.detach and flags.automatic:
        advice = "use `jalon watch RUN --yes`, or a tier with no gate"
        say(("warning: ", "bold yellow"), f"with --detach, nothing stays to approve the gates: {advice}")
    async with AsyncExitStack() as stack:
        jalon, plugin = await set_up(stack, project, flags, vet)
        if flags.detach:
            report, status = await _detach(jalon, project, _introduced(await begin(jalon)), decide), Exit.DONE
        else:
            interrupted = stack.enter_context(interruption())
            async with jalon.worker(plugin) if plugin else nullcontext():
                run = _introduced(await begin(jalon))
                session = FollowSession(jalon, project, run, flags.progress, flags.automatic, flags.prompts)
                report = await session.attend(decide, interrupted)
            status = status_of(report) if report else 128 + interrupted.result()
            report = report or await _glance(run, session.report)
    _conclude(report, project, flags)
    return status


async def set_up(
    stack: AsyncExitStack, project: Project, flags: FollowOptions, vet: Vet | None
) -> tuple[Jalon, JalonPlugin | None]:
    """A client and, on the local server, the plugin for the command's own worker."""
    hush_temporal()
    signer = Signer.load(key) if (key := flags.key or os.environ.get("JALON_KEY")) else None
    stack.enter_context(stdout_reserved())
    plugin = None
    if is_local() and (vet or not flags.detach):
        private = [*project.private, *filter(None, [flags.key])]
        plugin = JalonPlugin.from_config(project, keeps_schedules=False, private=private)
        stack.callback(plugin.store.close)
        stack.push_async_callback(plugin.toolbox.close)
        if vet:
            await vet(plugin)
    jalon = await stack.enter_async_context(connected(project))
    jalon.signer = signer
    return jalon, plugin


async def rejoin(config: Path | None, run: str, flags: FollowOptions, decide: Decide | None = None) -> int:
    """Follows a run that exists, after sending it a decision if there is one."""
    project = load_project(config)
    if report := ended_report(project, run):
        if decide:
            raise JalonError(f"nothing was sent: run {run} has already ended as {report.status}")
        flags.progress.update(report)
        _conclude(report, project, flags)
        return status_of(report)
    if is_local() and not project.home.exists():
        raise UnknownRun(run)

    async def find(jalon: Jalon) -> RunHandle:
        await _glance(found := jalon.get(run), None)  # a mistyped id fails here, before it is introduced as a run
        return await found.locate()

    return await follow(project, find, flags, decide=decide)


def _introduced(run: RunHandle) -> RunHandle:
    if run.mismatch:
        raise JalonError(f"nothing was started or approved: {run.mismatch}")
    title = f"Attached to {run.id}, which exists already" if run.attached else f"Run {run.id}"
    heading = line((title, "bold"), run.url and (f"  {run.url}", "dim"))
    heading.no_wrap = True
    tell([heading])
    return run


async def _detach(jalon: Jalon, project: Project, run: RunHandle, decide: Decide | None) -> Report:
    if decide:
        receipt = taken(await decide(run))
        tell([receipt_row(receipt)])
    report = await _glance(run, None)
    # A worker that another command hosted a moment ago is still listed, so on the local server the list proves little.
    if not report.ended and (jalon.server or not await jalon.has_worker()):
        say(("! ", "bold yellow"), f"The run moves only while a worker is up: `{suggestion(project, 'worker')}`.")
    return report


async def _glance(run: RunHandle, known: Report | None) -> Report:
    """The report, without waiting for a worker that may not be there."""
    with suppress(TimeoutError):
        return await asyncio.wait_for(run.report(), _GLANCE_SECONDS)
    return known or Report(id=run.id, status="planning")


def _conclude(report: Report, project: Project, flags: FollowOptions) -> None:
    tell([BLANK, *outcome_view(report), *next_steps(report, project_flags(project))])
    if flags.as_json:
        show_json(flags.json_of(report))
    elif flags.detach:
        print(report.id)
    else:
        flags.progress.show_result(report)


def status_of(report: Report) -> Exit:
    if report.ended:
        return Exit.DONE if report.status == "completed" else Exit.FAILED
    return Exit.WAITING
