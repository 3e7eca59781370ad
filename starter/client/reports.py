"""Getting a run's report: from the store if the client has it, else from the run itself."""

import asyncio
from contextlib import suppress
from datetime import timedelta
from typing import TYPE_CHECKING

from temporalio.api.enums.v1 import WorkflowTaskFailedCause
from temporalio.api.workflowservice.v1 import GetWorkflowExecutionHistoryReverseRequest
from temporalio.client import (
    Client,
    WorkflowExecution,
    WorkflowExecutionDescription,
    WorkflowExecutionStatus,
    WorkflowFailureError,
    WorkflowHandle,
    WorkflowQueryFailedError,
)
from temporalio.common import RawValue
from temporalio.exceptions import ApplicationError
from temporalio.service import RPCError, RPCStatusCode

from ...activities.store.errors import StoreUnavailable
from ...core.approvals.decisions import Receipt
from ...core.base.data import clip
from ...core.base.errors import JalonError
from ...core.contracts.coordination import WAITING
from ...core.contracts.workflows import REPORT_QUERY
from ...core.reports.gates import GateReport
from ...core.reports.report import Report
from ...core.reports.temporal_ui import MEMO_KEY, Memo
from ...core.runs.state import RunState
from .records import JournalFollower, UnknownRun

if TYPE_CHECKING:
    from ...activities.store.store import Store

_QUERY_TIMEOUT = timedelta(seconds=4)
_DESCRIBE_TIMEOUT = timedelta(seconds=3)
_OPEN = (WorkflowExecutionStatus.RUNNING, WorkflowExecutionStatus.CONTINUED_AS_NEW)
_CHILDREN_LOOKED_AT = 4
_EVENTS_LOOKED_AT = 100
_PASSING = (
    WorkflowTaskFailedCause.WORKFLOW_TASK_FAILED_CAUSE_UNHANDLED_COMMAND,
    WorkflowTaskFailedCause.WORKFLOW_TASK_FAILED_CAUSE_RESET_WORKFLOW,
)
"""A signal came as the run was closing, or it was reset."""
_STUCK = "Temporal keeps trying: see the worker's log, and start a worker that has the fault mended"
_HOLDING = "waiting for the store: a worker holds the outcome of a write for it, so leave the workers running"
"""The workflow cannot know of this. It is the only time that a heartbeat has details."""


async def memo_of(execution: WorkflowExecution) -> Memo | None:
    try:
        memo = await execution.memo_value(MEMO_KEY, None)
    except Exception as error:  # a codec may raise anything
        advice = "set `codec` in jalon.yaml to the one that the workers use"
        raise JalonError(f'cannot decode what Temporal holds of run "{execution.id}" ({error!r}): {advice}') from error
    return Memo.model_validate(memo) if memo else None


class Reports:
    def __init__(self, client: Client, handle: WorkflowHandle[object, RawValue], store: "Store | None") -> None:
        self._client = client
        self._handle = handle
        self._follower = store and JournalFollower(store, handle.id)
        self._reading = asyncio.Lock()
        self._heard: Report | None = None
        """The last that the run itself gave, which may be ahead of its journal."""

    async def progress(self) -> tuple[int, int] | None:
        """Changes whenever the journal does. None if there is no journal to read."""
        if self._follower:
            with suppress(StoreUnavailable):
                async with self._reading:
                    return self._follower.progress if await asyncio.to_thread(self._follower.refresh) else None
        return None

    async def recorded(self) -> Report | None:
        if self._follower and await self.progress() and not self._is_behind(self._follower.state):
            with suppress(StoreUnavailable):
                async with self._reading:
                    return await asyncio.to_thread(self._follower.report)
        return None

    async def receipts(self) -> tuple[tuple[Receipt, ...], bool]:
        """The run's receipts, and whether it has ended."""
        if self._follower and await self.progress():
            async with self._reading:
                return tuple(self._follower.state.receipts), self._follower.state.ended is not None
        report = await self.latest()
        return report.decisions, report.ended

    async def latest(self) -> Report:
        """The journal, with what only Temporal knows: that the run was terminated, or waits for a store or model."""
        if (report := await self.recorded()) and report.ended:
            return report
        try:
            execution = await self._handle.describe(rpc_timeout=_DESCRIBE_TIMEOUT)
        except RPCError as error:
            if error.status != RPCStatusCode.NOT_FOUND:
                if report:
                    return report.model_copy(update={"notice": f"Temporal cannot be reached: {error.message}"})
                raise
            if report is None:
                raise UnknownRun(self._handle.id) from None
            return _cut_short(report, "Temporal no longer has this run, and its journal has no end")
        memo = await memo_of(execution) or Memo(status="planning")
        if execution.status not in _OPEN:
            return await self.final()
        if any(each.heartbeat_details.payloads for each in execution.raw_description.pending_activities):
            memo = memo.model_copy(update={"notice": memo.notice or _HOLDING})
        memo = memo.model_copy(update={"notice": memo.notice or await self._trouble(execution)})
        if report:
            return report.model_copy(update={"notice": memo.notice})
        return await self._asked(memo)

    async def _trouble(self, execution: WorkflowExecutionDescription) -> str | None:
        """Temporal retries a model's request, a wait and a failed workflow task without telling the workflow."""
        described = execution.raw_description
        if described.pending_workflow_task.attempt > 1 and (why := await self._task_failure(execution)):
            return f'stuck: run "{execution.id}" cannot take its next step ({clip(why, 500)}). {_STUCK}'
        for activity in described.pending_activities:
            if activity.last_failure.application_failure_info.type == "ModelError":
                return f"trying again: {activity.last_failure.message}"
            if activity.last_failure.application_failure_info.type == WAITING:
                return activity.last_failure.message
        for child in described.pending_children[:_CHILDREN_LOOKED_AT]:
            with suppress(RPCError):
                handle = self._client.get_workflow_handle(child.workflow_id)
                if trouble := await self._trouble(await handle.describe(rpc_timeout=_DESCRIBE_TIMEOUT)):
                    return trouble
        return None

    async def _task_failure(self, execution: WorkflowExecutionDescription) -> str | None:
        """The history has only the first failure of a series."""
        request = GetWorkflowExecutionHistoryReverseRequest(
            namespace=self._client.namespace,
            execution=execution.raw_info.execution,
            maximum_page_size=_EVENTS_LOOKED_AT,
        )
        with suppress(RPCError):
            service = self._client.workflow_service
            page = await service.get_workflow_execution_history_reverse(request, timeout=_DESCRIBE_TIMEOUT)
            for event in page.history.events:
                if event.HasField("workflow_task_failed_event_attributes"):
                    failed = event.workflow_task_failed_event_attributes
                    if failed.cause in _PASSING:
                        break
                    error = await self._client.data_converter.decode_failure(failed.failure)
                    return str(error) or WorkflowTaskFailedCause.Name(failed.cause)
                if event.HasField("workflow_task_timed_out_event_attributes"):  # once is only a lost worker
                    again = execution.raw_description.pending_workflow_task.attempt > 3
                    return "its workflow task times out again and again" if again else None
                if event.HasField("workflow_task_completed_event_attributes"):
                    break
        return None

    async def final(self) -> Report:
        """Waits for the run's current execution, and those that continue it, to close."""
        try:
            carried, why = await self._handle.result(), ""
        except WorkflowFailureError as error:
            cause = error.cause
            details = cause.details if isinstance(cause, ApplicationError) else ()
            report = Report.model_validate(details[0]) if details else None
            why = f"it ended in Temporal: {cause}"
        else:
            report = Report.model_validate_json(carried.payload.data)
        if report and not report.partial:
            return report
        if not (report := await self.recorded() or report):
            report = await self._asked(await memo_of(await self._handle.describe()) or Memo(status="planning"))
        return report if report.ended else _cut_short(report, why)

    def _is_behind(self, state: RunState) -> bool:
        if (heard := self._heard) is None:
            return False
        gates = {gate.id for gate in heard.gates} - state.gates.keys() - state.closed.keys()
        return bool(gates) or len(state.receipts) < len(heard.decisions)

    async def _asked(self, memo: Memo) -> Report:
        try:
            answer = await self._handle.query(REPORT_QUERY, result_type=RawValue, rpc_timeout=_QUERY_TIMEOUT)
        except (RPCError, WorkflowQueryFailedError):
            return Report(
                id=self._handle.id,
                status=memo.status,
                agent=memo.agent,
                request=memo.request,
                gates=tuple(GateReport(id=gate.id, kind=gate.kind) for gate in memo.gates),
                waits=memo.waits,
                notice=memo.notice or "no worker has answered for this run: start one with `jalon worker`",
                partial=True,
            )
        report = Report.model_validate_json(answer.payload.data)
        self._heard = report
        return report.model_copy(update={"notice": report.notice or memo.notice})


def _cut_short(report: Report, reason: str) -> Report:
    return report.model_copy(update={"status": "failed", "reason": reason, "gates": (), "waits": (), "notice": None})
