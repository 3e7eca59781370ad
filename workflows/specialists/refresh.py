"""Running one specialist and storing its findings, on a schedule or for a question that will not wait."""

from typing import Any

from pydantic import ValidationError
from temporalio import workflow
from temporalio.common import RawValue
from temporalio.exceptions import ApplicationError, WorkflowAlreadyStartedError

from ...core.contracts.specialists import REFRESH_FINDINGS, RefreshRequest
from ...core.contracts.workflows import REFRESH, TASK_TIMEOUT, RunRef
from ...core.reports.temporal_ui import summary_of
from ..engine.activity_runner import ActivityRunner
from ..engine.event_log import EventLog
from ..engine.failures import PermanentFailure
from ..engine.payloads import payload


@workflow.defn(name=REFRESH, sandboxed=False)
class RefreshWorkflow:
    """It keeps no journal, which every tick of a schedule would add to. `jalon findings` shows what came of it."""

    @workflow.run
    async def run(self, *given: Any) -> RawValue:
        try:
            request = RefreshRequest.model_validate(given[0] if len(given) == 1 else None)
        except ValidationError:
            raise ApplicationError('give one JSON object: {"agent": NAME}', type="failed", non_retryable=True) from None
        info = workflow.info()
        run = RunRef(id=info.workflow_id, root=info.workflow_id, origin=info.run_id, store=request.store)
        try:
            hearing = await ActivityRunner(EventLog(run)).execute(REFRESH_FINDINGS, request, summary_of(request.agent))
        except PermanentFailure as error:
            raise ApplicationError(str(error), type="failed", non_retryable=True) from None
        if hearing.missing:
            raise ApplicationError(f"{hearing.agent} {hearing.in_words()}", type=hearing.outcome, non_retryable=True)
        return payload(hearing)


async def start_refresh(request: RefreshRequest) -> bool:
    """False if one is under way: they share an id, of which Temporal lets one run at a time."""
    try:
        await workflow.start_child_workflow(
            REFRESH,
            payload(request),
            id=f"refresh-{request.agent}-{request.store}",
            parent_close_policy=workflow.ParentClosePolicy.ABANDON,
            cancellation_type=workflow.ChildWorkflowCancellationType.ABANDON,
            task_timeout=TASK_TIMEOUT,
        )
    except WorkflowAlreadyStartedError:
        return False
    return True
