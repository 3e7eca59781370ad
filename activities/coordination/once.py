"""Waiting for the write that holds a `once` key, and taking its result."""

from ...core.base.errors import JalonError
from ...core.contracts.calls import WriteInput
from ...core.contracts.coordination import AWAIT_KEY, Awaited, AwaitKeyInput
from ...core.coordination.keys import once_digest
from ...core.runs.calls import Outcome
from ...core.runs.settling import WriteStatus
from ..calls.binding import Resolver, bind
from ..calls.settling import WriteSettler
from ..runtime.context import ActivityContext, blocking
from ..runtime.handler import serves
from ..store.once_keys import OnceKey
from ..store.store import StoreUnavailable, WriteClaim
from ..tools.threads import computed
from ..tools.tool import BoundCall
from .doubts import doubt_about, is_over, rule_out, standing
from .waiting import still_waiting


@serves(AWAIT_KEY)
async def await_key(context: ActivityContext, task: AwaitKeyInput) -> Awaited:
    store = context.store
    _, bound = await bind(context, task.write.call, await Resolver.of(context, task.write.scope))
    digest = await computed(lambda: once_digest(bound.spec, bound.args, context.run.context))
    fingerprint = await computed(lambda: bound.fingerprint)
    while digest and (held := await blocking(store.once_keys.get, digest)):
        # Of a write that is done, all that is left to learn is whether it is being undone.
        claim = await blocking(store.claims.get, held.undo if held.done else held.claim)
        if claim and claim.state == "done" and (held.done or claim.fingerprint == held.fingerprint):
            if held == await blocking(store.once_keys.get, digest):
                raise JalonError(f'the store disagrees with itself about a write of run "{held.run}"')
            continue
        found = "absent"
        if claim and claim.state != "done" and (held.done or claim.fingerprint == held.fingerprint):
            abandoned = claim.run == context.run.id or await is_over(context, claim.run)
            found = await standing(context, claim, abandoned=abandoned)
        if found == "absent" and held.done:
            return Awaited(outcome=await _outcome(context, held, bound, fingerprint))
        if found == "absent":
            await blocking(store.once_keys.free, digest, held.claim, claim.attempt if claim else 0)
            continue
        assert claim
        if found == "in doubt":
            if claim.fingerprint == fingerprint and await _settled_by_check(context, task.write, claim):
                continue
            if (doubt := await doubt_about(context, claim)).place != task.asked:
                return Awaited(doubt=doubt)
        raise still_waiting(f'run "{claim.run}", whose write has the same `once` key')
    return Awaited()


async def _settled_by_check(context: ActivityContext, write: WriteInput, claim: WriteClaim) -> bool:
    """This call has the same arguments, so the tool's check can be asked on the other's behalf."""
    theirs = write.model_copy(update={"call": write.call.model_copy(update={"key": claim.key})})
    settler = WriteSettler(context, theirs, "its run has stopped")
    ended = claim.state == "ended" or (claim.state == "running" and context.resources.liveness.is_dead(claim.owner))
    # An earlier attempt at an idempotent write may still be under way.
    ended &= claim.attempt == 1 or not await settler.is_idempotent()
    known = await settler.check(
        WriteStatus(state="unknown", attempt=claim.attempt, outcome=await settler.blank()), ended=ended
    )
    if known.state == "absent":
        await rule_out(context, claim.key, claim.attempt, "its check found no trace of it")
    return known.state != "unknown"


async def _outcome(context: ActivityContext, held: OnceKey, bound: BoundCall, fingerprint: str) -> Outcome:
    args = await context.keep_off_loop(bound.args)
    if held.fingerprint != fingerprint:
        error = f'run "{held.run}" has made a write with the same `once` key and other arguments'
        return Outcome(status="failed", args=args, error=error)
    outcome = Outcome(status="completed", args=args, fingerprint=fingerprint, made_by=held.run)
    try:
        if held.output:
            return outcome.model_copy(update={"output": await context.keep_off_loop(await context.load(held.output))})
    except StoreUnavailable:
        raise
    except JalonError:
        pass
    return outcome.model_copy(update={"error": "the store does not have its result"})
