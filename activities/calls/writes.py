"""One attempt at a write: claim its key, call the tool, record what came of it."""

import asyncio
import time
from contextlib import suppress
from typing import Literal

from ...core.base.data import Json
from ...core.base.errors import JalonError
from ...core.contracts.calls import WRITE, WriteInput, undo_key
from ...core.coordination.keys import once_digest
from ...core.runs.calls import Outcome
from ...core.runs.settling import WriteStatus
from ..coordination.slots import Slot
from ..runtime.context import ActivityContext, blocking
from ..runtime.handler import serves
from ..store.admission import Needs
from ..store.store import StoreUnavailable
from ..telemetry.calls import tool_call
from ..tools.threads import computed
from ..tools.tool import BoundCall, ToolError, UnusableResult
from .binding import Resolver, bind, explained
from .settling import BEAT_SECONDS, WriteSettler, completed, first_key, recorded

_UNDER_WAY: set[asyncio.Task[WriteStatus]] = set()
"""The loop holds a task only weakly, and a call that is past its timeout has nobody else waiting for it."""


@serves(WRITE)
async def write(context: ActivityContext, task: WriteInput) -> WriteStatus:
    began = time.monotonic()
    try:
        _, bound = await bind(context, task.call, await Resolver.of(context, task.scope))
        args = await context.keep_off_loop(bound.args)
        once = await _once_key(context, task, bound)
    except StoreUnavailable:
        raise
    except (JalonError, ToolError) as error:
        if (claim := await blocking(context.store.claims.get, task.key)) and claim.state not in ("revoked", "failed"):
            return await WriteSettler(context, task, explained(error)).settle(claim)
        return _refused(task, Outcome.failure(explained(error)), error)
    fingerprint = await computed(lambda: bound.fingerprint)
    key = await first_key(context, task) if task.attempt > 1 else task.call.key
    blank = Outcome(status="unknown", args=args, called=True, key=key, fingerprint=fingerprint)
    # After an attempt that may have gone through, the world has changed for a reason that is no cause to refuse.
    refusal = None if task.undoes or task.in_doubt else await _refusal(context, task, bound)
    attempt = _WriteAttempt(
        context, task, bound, blank, await context.load(task.undoes) if task.undoes else None, began
    )
    return await _to_the_end(asyncio.create_task(attempt.run(refusal, once)))


async def _once_key(context: ActivityContext, task: WriteInput, bound: BoundCall) -> str | None:
    if task.undoes or not bound.spec.once:
        return None
    return await computed(lambda: once_digest(bound.spec, bound.args, context.run.context))


async def _to_the_end(attempt: asyncio.Task[WriteStatus]) -> WriteStatus:
    """Temporal cancels an activity when its worker stops, or when the server was away. Neither may cut a write."""
    while True:
        try:
            return await asyncio.shield(attempt)
        except asyncio.CancelledError:
            if attempt.cancelled():
                raise


async def _refusal(context: ActivityContext, task: WriteInput, bound: BoundCall) -> Exception | None:
    try:
        async with asyncio.timeout(bound.spec.timeout.total_seconds()):
            await bound.precondition(context.tool_context(task.call.key))
    except Exception as error:
        return error
    return None


def _refused(task: WriteInput, outcome: Outcome, error: Exception) -> WriteStatus:
    retry = isinstance(error, ToolError) and error.retry
    return WriteStatus(state="failed", attempt=task.attempt, outcome=outcome, retry=retry)


class _WriteAttempt:
    def __init__(
        self, context: ActivityContext, task: WriteInput, bound: BoundCall, blank: Outcome, undone: Json, began: float
    ) -> None:
        self._context = context
        self._task = task
        self._bound = bound
        self._blank = blank
        self._undone = undone
        self._began = began
        self._returned = False
        self._slot = Slot(context, None if task.undoes else bound.spec)

    async def run(self, refusal: Exception | None, once: str | None) -> WriteStatus:
        context, task, slot = self._context, self._task, self._slot
        standing = await context.commit(
            context.store.admission.claim,
            task.key,
            Needs(root=context.run.root, lock=context.run.lock, once=once, limits=slot.limits, slot=slot.name),
            run=context.run.id,
            attempt=task.attempt,
            fingerprint=f"undo {task.call.key}" if task.undoes else self._blank.fingerprint or "",
            owner=context.resources.liveness.announce(),
            position=task.position,
        )
        if isinstance(standing, str):
            outcome = Outcome(status="cancelled", args=self._blank.args, error="it was still waiting for other runs")
            return WriteStatus(state="unstarted", attempt=task.attempt, outcome=outcome, blocked=standing)
        if standing or refusal:
            await slot.give_back()
        if standing:  # a refusal is beside the point if the write was made before a reset
            known = await WriteSettler(context, task, "an earlier attempt did not report back").settle(standing)
            return await self._unless_undone(known) if known.state == "done" and not task.undoes else known
        if refusal:
            outcome = self._outcome("failed", f"its precondition refused: {explained(refusal)}", called=False)
            return await self._record("failed", _refused(task, outcome, refusal))
        call = asyncio.create_task(self._call_in_slot())
        _UNDER_WAY.add(call)
        call.add_done_callback(_UNDER_WAY.discard)
        if not await self._in_time(call):
            # It is not cancelled: that would leave it half done. If it ever ends, it records its outcome.
            late = f"it did not answer within its timeout of {self._bound.spec.timeout.total_seconds():g} s"
            known = WriteStatus(
                state="unknown", attempt=task.attempt, outcome=self._outcome("unknown", late), raised=True
            )
        else:
            known = call.result()
        return (
            await WriteSettler(context, task, "").check(known, ended=call.done()) if known.state == "unknown" else known
        )

    async def _unless_undone(self, known: WriteStatus) -> WriteStatus:
        """It is not made again either, since whatever honours its key would take it for the first."""
        undo = await blocking(self._context.store.claims.get, undo_key(known.outcome.key or ""))
        if undo is None or undo.state in ("revoked", "failed"):
            return known
        outcome = self._outcome("failed", "it was made and then undone before a reset: start a new run", called=False)
        return WriteStatus(state="failed", attempt=known.attempt, outcome=outcome)

    async def _in_time(self, call: asyncio.Task[WriteStatus]) -> bool:
        """Tells the store meanwhile that the attempt is alive, for when Temporal cannot be told."""
        deadline = time.monotonic() + self._bound.spec.timeout.total_seconds()
        while self._returned or time.monotonic() < deadline:
            wait = BEAT_SECONDS if self._returned else min(BEAT_SECONDS, deadline - time.monotonic())
            if (await asyncio.wait([call], timeout=wait))[0]:
                return True
            with suppress(StoreUnavailable):
                await blocking(self._context.store.claims.beat, self._task.key, self._task.attempt)
        return call.done()

    async def _call_in_slot(self) -> WriteStatus:
        async with self._slot.held():
            return await self._call()

    async def _call(self) -> WriteStatus:
        task, ctx = self._task, self._context.tool_context(self._blank.key or self._task.call.key)
        try:
            try:
                work = self._bound.undo(ctx, self._undone) if task.undoes else self._bound.call(ctx)
                result = await tool_call(task.call, self._bound.args, work, undo=bool(task.undoes))
            finally:
                self._returned = True
        except ToolError as error:
            return await self._record("failed", _refused(task, self._outcome("failed", explained(error)), error))
        except UnusableResult as error:
            outcome = self._outcome("completed", str(error))
        except (Exception, asyncio.CancelledError) as error:
            if (own := asyncio.current_task()) and own.cancelling():
                raise
            outcome = self._outcome("unknown", explained(error))
            return await self._record(
                "ended", WriteStatus(state="unknown", attempt=task.attempt, outcome=outcome, raised=True)
            )
        else:
            outcome = await completed(self._context, self._outcome("completed"), result)
        return await self._record("done", WriteStatus(state="done", attempt=task.attempt, outcome=outcome))

    def _outcome(self, status: str, error: str | None = None, *, called: bool = True) -> Outcome:
        seconds = round(time.monotonic() - self._began, 4)
        return self._blank.model_copy(update={"status": status, "error": error, "called": called, "seconds": seconds})

    async def _record(self, state: Literal["done", "failed", "ended"], known: WriteStatus) -> WriteStatus:
        """Only this process knows the outcome, so it holds on to it until the store is back."""
        while True:
            try:
                return await recorded(self._context, self._task.key, state, known)
            except StoreUnavailable as error:
                self._context.outage = str(error)
                await asyncio.sleep(BEAT_SECONDS)
