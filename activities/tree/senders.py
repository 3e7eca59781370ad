"""Who really sent a signal. The server writes that into the history, and a workflow is not told."""

from collections.abc import AsyncIterator

from temporalio import activity
from temporalio.api.common.v1 import WorkflowExecution
from temporalio.api.history.v1 import HistoryEvent
from temporalio.api.workflowservice.v1 import GetWorkflowExecutionHistoryReverseRequest
from temporalio.exceptions import ApplicationError
from temporalio.service import RPCError

from ...core.contracts.tree import FIND_SENDERS, Senders, SendersInput
from ...core.tree.signals import TREE_SIGNAL
from ..runtime.context import ActivityContext
from ..runtime.handler import serves

_PAGE = 20


@serves(FIND_SENDERS)
async def find_senders(context: ActivityContext, task: SendersInput) -> Senders:
    senders: list[str] = []
    async for event in _newest_first(context.run.id):
        signal = event.workflow_execution_signaled_event_attributes
        if signal.signal_name == TREE_SIGNAL and event.event_id <= task.up_to_event:
            senders.append(signal.external_workflow_execution.workflow_id)
            if len(senders) == task.signals:
                return Senders(senders=tuple(reversed(senders)))
    raise ApplicationError(f"the history has only {len(senders)} of {task.signals} signals yet")


async def _newest_first(run: str) -> AsyncIterator[HistoryEvent]:
    client = activity.client()
    execution = WorkflowExecution(workflow_id=run, run_id=activity.info().workflow_run_id or "")
    request = GetWorkflowExecutionHistoryReverseRequest(
        namespace=client.namespace, execution=execution, maximum_page_size=_PAGE
    )
    while True:
        try:
            page = await client.workflow_service.get_workflow_execution_history_reverse(request, retry=True)
        except RPCError as error:
            raise ApplicationError(f"the history cannot be read: {error.message}") from None
        for event in page.history.events:
            yield event
        if not page.next_page_token:
            return
        request.next_page_token = page.next_page_token
