"""Who really sent a signal: which workflow, as only the history says, or which person, as only a signature proves."""

from collections.abc import AsyncIterator, Sequence
from contextlib import suppress

from temporalio import activity
from temporalio.api.common.v1 import WorkflowExecution
from temporalio.api.history.v1 import HistoryEvent
from temporalio.api.workflowservice.v1 import GetWorkflowExecutionHistoryReverseRequest
from temporalio.exceptions import ApplicationError
from temporalio.service import RPCError

from ...core.approvals.decisions import Approve, Decision, Resolve
from ...core.approvals.signatures import Signed
from ...core.approvals.votes import Signatory
from ...core.base.errors import JalonError
from ...core.contracts.tree import FIND_SENDERS, Senders, SendersInput
from ...core.tree.signals import TREE_SIGNAL
from ..runtime.context import ActivityContext, blocking
from ..runtime.handler import serves

_PAGE = 20


@serves(FIND_SENDERS)
async def find_senders(context: ActivityContext, task: SendersInput) -> Senders:
    if task.decision:
        return await blocking(_find_signatory, context, task.decision, task.votes)
    senders: list[str] = []
    async for event in _newest_first(context.run.id):
        signal = event.workflow_execution_signaled_event_attributes
        if signal.signal_name == TREE_SIGNAL and event.event_id <= task.up_to_event:
            senders.append(signal.external_workflow_execution.workflow_id)
            if len(senders) == task.signals:
                return Senders(senders=tuple(reversed(senders)))
    raise ApplicationError(f"the history has only {len(senders)} of {task.signals} signals yet")


def _find_signatory(context: ActivityContext, decision: Decision, votes: Sequence[Decision]) -> Senders:
    """By today's keys, and not by those of when the run started."""
    run, keyring = context.run, context.resources.keyring

    def signatory(of: Decision) -> Signatory:
        who = keyring.signatory(of.signature or "", Signed.decision(run.root, of, run.origin))
        if who.name == who.approver and keyring.approvers[who.approver].vouches:
            raise JalonError(f"{who.name} is an application, and must name the person for whom it vouches")
        return who

    def voter(vote: Decision) -> Signatory | None:
        with suppress(JalonError):
            return signatory(vote)
        return None

    try:
        who = signatory(decision)
    except JalonError as error:
        return Senders(refusal=str(error))
    if isinstance(decision, Approve | Resolve) and _was_rejected(context, decision.gate):
        return Senders(refusal=f"gate {decision.gate} was rejected before the run was reset: start a new run")
    return Senders(signatory=who, voters=tuple(map(voter, votes)))


def _was_rejected(context: ActivityContext, gate: str) -> bool:
    """A reset needs no signature, so it must not take back a rejection. The journal keeps what the run forgot."""
    if context.execution == context.run.origin:
        return False
    events = (entry.event for entry in context.store.journal.entries(context.run.root))
    decisions = (event["decision"] for event in events if event["type"] == "decided")
    return any(each["signal"] == "reject" and each["gate"] == gate for each in decisions)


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
