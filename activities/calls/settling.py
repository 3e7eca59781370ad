"""Finding out what became of an attempt at a write that did not report back."""

import asyncio
import time
from typing import Literal

from temporalio.exceptions import ApplicationError, ApplicationErrorCategory

from ...core.base.data import Json, clip
from ...core.base.errors import JalonError
from ...core.contracts.calls import AWAIT_OUTCOME, RESOLVE, SETTLE, ResolveInput, SettleInput, WriteInput
from ...core.runs.calls import Outcome
from ...core.runs.settling import WriteStatus
from ..runtime.context import ActivityContext, blocking
from ..runtime.handler import serves
from ..store.store import StoreUnavailable, WriteClaim
from ..tools.threads import computed
from ..tools.tool import BoundCall, Tool, ToolError
from .binding import Resolver, bind, explained

BEAT_SECONDS = 1
SILENT_SECONDS = 4
"""An attempt that has not told the store that it is alive for this long is stalled, or dead."""
_POLL_SECONDS = 0.2


@serves(SETTLE)
async def settle(context: ActivityContext, doubt: SettleInput) -> WriteStatus:
    write = doubt.write
    claim = await blocking(context.store.claims.revoke, write.key, run=context.run.id, attempt=write.attempt)
    return await WriteSettler(context, write, doubt.reason).settle(claim)


@serves(AWAIT_OUTCOME)
async def await_outcome(context: ActivityContext, doubt: SettleInput) -> WriteStatus:
    """Temporal's retries do the waiting, which adds nothing to the history however many days it takes."""
    inquiry = WriteSettler(context, doubt.write, doubt.reason)
    known = await settle.handle(context, doubt)
    # That one attempt at an idempotent write did nothing says nothing of those before it.
    if known.state == "done" or (known.state != "unknown" and not await inquiry.is_idempotent()):
        return known
    raise ApplicationError(
        "the outcome is still unknown", type="StillUnknown", category=ApplicationErrorCategory.BENIGN
    )


@serves(RESOLVE)
async def resolve(context: ActivityContext, ruling: ResolveInput) -> WriteStatus:
    """Records a person's word that the write happened, so that a reset does not ask again."""
    write = ruling.write
    outcome = await completed(context, await WriteSettler(context, write, None).blank(), ruling.decision.output)
    await blocking(context.store.claims.revoke, write.key, run=context.run.id, attempt=write.attempt)
    return await recorded(context, write.key, "done", WriteStatus(state="done", attempt=write.attempt, outcome=outcome))


async def completed(context: ActivityContext, outcome: Outcome, result: Json) -> Outcome:
    """A write that happened is never a failure, even if its result cannot be kept."""
    try:
        output = await context.keep_off_loop(result)
        return outcome.model_copy(update={"status": "completed", "output": output, "error": None})
    except JalonError as error:
        return outcome.model_copy(update={"status": "completed", "error": f"its result was dropped: {error}"})


async def recorded(
    context: ActivityContext, key: str, state: Literal["done", "failed", "ended"], known: WriteStatus
) -> WriteStatus:
    """What the store holds once it has been told: another attempt may have finished first."""
    claim = await context.commit(context.store.claims.record, key, known.attempt, state, known.model_dump(mode="json"))
    return WriteStatus.model_validate(claim.outcome) if claim.state == "done" else known


async def first_key(context: ActivityContext, write: WriteInput) -> str:
    """The idempotency key that the tool knows this write by, even if a reset has moved it to another place."""
    claim = await blocking(context.store.claims.get, write.key)
    return (claim and claim.adopted_from) or write.call.key


class WriteSettler:
    def __init__(self, context: ActivityContext, write: WriteInput, reason: str | None) -> None:
        self._context = context
        self._write = write
        self._reason = reason

    async def settle(self, claim: WriteClaim) -> WriteStatus:
        claim, dead = await self._outwait(claim)
        if claim.state == "revoked":
            outcome = (await self.blank()).model_copy(update={"called": False})
            return WriteStatus(state="unstarted", attempt=claim.attempt, outcome=outcome)
        if claim.outcome:
            known = WriteStatus.model_validate(claim.outcome | {"attempt": claim.attempt})
        else:
            known = WriteStatus(state="unknown", attempt=claim.attempt, outcome=await self.blank())
        return await self.check(known, ended=dead or claim.state == "ended") if known.state == "unknown" else known

    async def check(self, known: WriteStatus, *, ended: bool) -> WriteStatus:
        """Asks the tool. That it finds nothing counts only if the attempt had ended before it looked."""
        tool, bound = await self._bound() or (None, None)
        if not (tool and bound and tool.can_check) or self._write.undoes:
            return known
        ctx = self._context.tool_context(await first_key(self._context, self._write))
        try:
            async with asyncio.timeout(bound.spec.timeout.total_seconds()):
                found = await bound.check(ctx)
        except Exception as error:
            why = clip(f"{known.outcome.error}; its check failed too: {explained(error)}")
            return known.model_copy(update={"outcome": known.outcome.model_copy(update={"error": why})})
        if found is None:
            return known.model_copy(update={"state": "absent"}) if ended else known
        done = WriteStatus(
            state="done", attempt=known.attempt, outcome=await completed(self._context, known.outcome, found)
        )
        return await recorded(self._context, self._write.key, "done", done)

    async def blank(self) -> Outcome:
        """All that is known of the call without any word from its attempt."""
        outcome = Outcome(
            status="unknown", error=self._reason, called=True, key=await first_key(self._context, self._write)
        )
        if found := await self._bound():
            _, bound = found
            known = {
                "args": await self._context.keep_off_loop(bound.args),
                "fingerprint": await computed(lambda: bound.fingerprint),
            }
            return outcome.model_copy(update=known)
        return outcome

    async def is_idempotent(self) -> bool:
        found = await self._bound()
        return found is None or found[0].spec.idempotent

    async def _bound(self) -> tuple[Tool, BoundCall] | None:
        try:
            return await bind(self._context, self._write.call, await Resolver.of(self._context, self._write.scope))
        except StoreUnavailable:
            raise
        except (JalonError, ToolError):
            return None

    async def _outwait(self, claim: WriteClaim) -> tuple[WriteClaim, bool]:
        """Waits while the attempt is alive and well. Returns its claim, and whether its worker is dead."""
        context, heard = self._context, time.monotonic()
        while claim.state == "running":
            dead = context.resources.liveness.is_dead(claim.owner)
            # Read after that look: a worker may record its outcome and then die.
            latest = await blocking(context.store.claims.get, self._write.key) or claim
            if latest.owner != claim.owner or latest.beat_at != claim.beat_at:
                claim, heard = latest, time.monotonic()
                continue
            # By our own clock too, in case the owner's is ahead.
            silence = max(time.time() - latest.beat_at, time.monotonic() - heard)
            if dead or silence > SILENT_SECONDS or latest.state != "running":
                return latest, dead
            await asyncio.sleep(_POLL_SECONDS)
        return claim, False
