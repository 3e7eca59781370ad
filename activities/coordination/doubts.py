"""Finding out where another run stands with a write that it has claimed, and settling one that it has left."""

import time

from temporalio import activity
from temporalio.client import WorkflowExecutionStatus
from temporalio.service import RPCError, RPCStatusCode

from ...core.contracts.activities import Nothing
from ...core.contracts.calls import undo_key
from ...core.contracts.coordination import RESOLVE_DOUBT, ResolveDoubtInput
from ...core.coordination.doubts import Doubt, Standing, Unfinished, call_left, given_up, standing_of
from ...core.runs.calls import Outcome
from ...core.runs.settling import WriteStatus
from ..calls.settling import SILENT_SECONDS, completed, recorded
from ..runtime.context import ActivityContext, blocking
from ..runtime.handler import serves
from ..store.store import WriteClaim

_OPEN = (WorkflowExecutionStatus.RUNNING, WorkflowExecutionStatus.CONTINUED_AS_NEW)


async def is_over(context: ActivityContext, run: str) -> bool:
    """Only Temporal knows of a run that was terminated."""
    listing = await blocking(context.store.journal.listing, run)
    if listing and listing.ended_at:
        return True
    try:
        return (await activity.client().get_workflow_handle(run).describe()).status not in _OPEN
    except RPCError as error:
        return error.status == RPCStatusCode.NOT_FOUND


async def standing(context: ActivityContext, claim: WriteClaim, *, abandoned: bool) -> Standing:
    assert claim.state != "done"
    write = Unfinished(
        claim.state,
        only_attempt=claim.attempt == 1 or not claim.fingerprint,
        heard=time.time() - claim.beat_at <= SILENT_SECONDS,
        ruled_out=(claim.outcome or {}).get("state") == "absent",
        abandoned=abandoned,
    )
    if standing_of(write) != "absent" and not (claim.state == "running" and write.heard):
        events = await blocking(context.store.journal.events, claim.run)
        write = write._replace(ruled_out=given_up(events, claim.adopted_from or claim.key))
    return standing_of(write)


async def doubt_about(context: ActivityContext, claim: WriteClaim) -> Doubt:
    key = claim.adopted_from or claim.key
    written = key.removesuffix(undo_key(""))
    call = call_left(await context.state(claim.run), written)
    return Doubt(key=claim.key, attempt=claim.attempt, run=claim.run, call=call, is_undo=written != key)


async def rule_out(context: ActivityContext, key: str, attempt: int, why: str) -> None:
    outcome = Outcome(status="failed", error=why)
    await recorded(context, key, "failed", WriteStatus(state="absent", attempt=attempt, outcome=outcome))


@serves(RESOLVE_DOUBT)
async def resolve_doubt(context: ActivityContext, task: ResolveDoubtInput) -> Nothing:
    """On the write's own claim, where every run that waits for it will find it."""
    doubt = task.doubt
    if task.decision.outcome != "done":
        await rule_out(context, doubt.key, doubt.attempt, "a person said that it did not happen")
    elif claim := await blocking(context.store.claims.get, doubt.key):
        key = claim.adopted_from or claim.key
        blank = Outcome(status="unknown", args=doubt.call.args, called=True, key=key, fingerprint=claim.fingerprint)
        outcome = await completed(context, blank, task.decision.output)
        await recorded(context, doubt.key, "done", WriteStatus(state="done", attempt=doubt.attempt, outcome=outcome))
    return Nothing()
