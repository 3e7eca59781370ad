"""Stays with a run: shows its progress and gets it past its gates, until it ends or needs a person who is not there."""

import asyncio
from collections.abc import Callable, Collection
from contextlib import suppress

from temporalio.client import WorkflowExecutionDescription
from temporalio.service import RPCError

from ....core.approvals.decisions import Receipt
from ....core.approvals.gates import GateKind
from ....core.base.errors import JalonError
from ....core.contracts.calls import AWAIT_OUTCOME
from ....core.contracts.waits import POLL
from ....core.reports.gates import GateReport
from ....core.reports.report import Report
from ....worker.configuration import Project
from ...client.handle import RunHandle
from ...client.jalon import Jalon
from ...server import LocalServer
from ..arguments import sender
from ..output import say, tell
from ..receipts import Decide, taken
from ..suggestions import suggestion
from ..views.gates import gate_view
from ..views.runs import receipt_row
from ..views.text import BLANK
from .feed import Preempted, ReportFeed, unless
from .progress import Progress
from .prompt import DecisionPostponed, GatePrompt, PausePrompt, waits_at

_PATIENCE_SECONDS = 2
"""How long a run may say nothing before we ask whether anything is there to move it."""
_SETTLING_SECONDS = 10


class FollowSession:
    def __init__(
        self,
        jalon: Jalon,
        project: Project,
        run: RunHandle,
        progress: Progress,
        automatic: Collection[GateKind],
        prompts: bool,
    ) -> None:
        self._jalon, self._project, self._run, self._progress = jalon, project, run, progress
        self._automatic, self._prompts = automatic, prompts
        self._feed = ReportFeed(run)
        self._answered: set[str | None] = set()
        """The gates at which this person has had their say. One that is still open waits for others."""
        self.report: Report | None = None
        """The last one shown."""

    async def attend(self, decide: Decide | None, interrupted: asyncio.Future[int]) -> Report | None:
        """The report of the run once it has ended or waits. None if the command was interrupted first."""
        try:
            await unless(asyncio.shield(interrupted), self._attend(decide))
        except Preempted:
            if self._jalon.server and not (self.report and self.report.status in ("waiting", "paused")):
                say(("Letting the steps under way finish. Ctrl-C again would not wait for them.", "yellow"))
                say(("The run then stands still until a worker carries it on.", "dim"))
            return None
        return self.report

    async def _attend(self, decide: Decide | None) -> None:
        receipt = await decide(self._run) if decide else None
        try:
            async with self._feed.running():
                if receipt:
                    self._answered.add(receipt.gate)
                    tell([receipt_row(taken(await self._heard(taken(receipt))))])
                else:
                    await self._catch_up()
                await self._stay()
        except DecisionPostponed:
            pass
        finally:
            self._progress.clear()
        if self._jalon.server:
            await self._let_settle()

    async def _catch_up(self) -> None:
        """A run that seems to wait may have been answered while no worker was up."""
        if (first := await self._until(lambda _: True)).status in ("waiting", "paused"):
            with suppress(Preempted):
                await unless(self._feed.until(lambda report: report.decisions != first.decisions), self._let_settle())
            decided = len((await self._run.report()).decisions)
            await self._until(lambda report: len(report.decisions) >= decided)

    async def _stay(self) -> None:
        while not (self.report and self.report.ended):
            self.report = await self._until(lambda report: report is not self.report)
            self._progress.update(self.report)
            if self.report.status == "waiting":
                await self._pass_gate(self.report)
            elif self.report.status == "paused":
                await self._resume()

    async def _pass_gate(self, report: Report) -> None:
        self._progress.clear()
        gate = min(report.gates, key=lambda gate: (self._waits_for_others(gate), not self._is_automatic(gate)))
        if gate.kind in self._automatic and gate.needs_person:
            say(("--yes does not answer this gate, since it shows untrusted data.", "yellow"))
        if self._waits_for_others(gate) or not (self._is_automatic(gate) or self._prompts):
            tell(row for each in report.gates for row in gate_view(each, report))
            raise DecisionPostponed
        tell([*gate_view(gate, report), BLANK])
        if self._is_automatic(gate):
            receipt = await self._run.approve(gate.id, by=sender(), automatic=True)
        else:
            receipt = await GatePrompt(self._feed, gate).decide()
        if receipt and (receipt := await self._heard(receipt)).status == "refused":
            tell([receipt_row(receipt)])
        self._answered.add(gate.id)
        if receipt and gate.signed:
            return tell([receipt_row(receipt)] if receipt.status == "accepted" else [])
        report = await self._until(lambda report: not waits_at(report, gate))
        # Read from the run, since it may be another person's decision that got there first.
        tell(receipt_row(each) for each in report.decisions if each.gate == gate.id and each.status == "accepted")

    def _waits_for_others(self, gate: GateReport) -> bool:
        return gate.signed and gate.id in self._answered

    def _is_automatic(self, gate: GateReport) -> bool:
        return gate.kind in self._automatic and not gate.needs_person

    async def _resume(self) -> None:
        if not self._prompts:
            raise DecisionPostponed
        self._progress.clear()
        say(("‖ The run is paused.", "bold yellow"))
        if receipt := await PausePrompt(self._feed).decide():
            tell([receipt_row(await self._heard(receipt))])

    async def _heard(self, sent: Receipt) -> Receipt:
        """What came of a decision, once the report has caught up with it."""
        report = await self._until(lambda report: any(each.id == sent.id for each in report.decisions))
        return next((each for each in report.decisions if each.id == sent.id), sent)

    async def _until(self, holds: Callable[[Report], object]) -> Report:
        while True:
            with suppress(TimeoutError):
                return await asyncio.wait_for(self._feed.until(holds), _PATIENCE_SECONDS)
            if self._jalon.server and not LocalServer(self._project.home).status():
                raise self._stalled("the local server has stopped", "watch", self._run.id)
            if not self._jalon.server and not await self._jalon.has_worker():
                raise self._stalled(f'no worker polls the task queue "{self._jalon.task_queue}"', "worker")

    async def _let_settle(self) -> None:
        """The journal is a moment ahead of Temporal, whose UI would stay behind if our worker left just now."""
        workflow = self._jalon.client.get_workflow_handle(self._run.id)
        with suppress(TimeoutError, RPCError):
            async with asyncio.timeout(_SETTLING_SECONDS):
                while _is_busy(await workflow.describe()):
                    await asyncio.sleep(0.02)

    def _stalled(self, cause: str, *remedy: str) -> JalonError:
        kept = f"Run {self._run.id} and all that was sent to it are kept"
        return JalonError(f"{cause}. {kept}, and it goes on with `{suggestion(self._project, *remedy)}`.")


def _is_busy(workflow: WorkflowExecutionDescription) -> bool:
    """A poll does not count, nor does the watch for a write's outcome, which lasts as long as its gate."""
    raw = workflow.raw_description
    works = any(each.activity_type.name not in (AWAIT_OUTCOME.name, POLL.name) for each in raw.pending_activities)
    return workflow.close_time is None and (works or raw.HasField("pending_workflow_task"))
