"""Making a write exactly once, or finding out what became of it, and undoing it."""

import asyncio

from temporalio import workflow

from ...core.approvals.decisions import Resolve
from ...core.approvals.gates import Gate
from ...core.contracts.calls import (
    AWAIT_OUTCOME,
    RESOLVE,
    SETTLE,
    WRITE,
    ResolveInput,
    SettleInput,
    ToolCall,
    WriteInput,
)
from ...core.contracts.coordination import RESOLVE_DOUBT, ResolveDoubtInput
from ...core.coordination.doubts import Doubt
from ...core.reports.temporal_ui import summary_of
from ...core.runs.calls import Outcome, PreparedCall
from ...core.runs.events import Undone, WriteRetried
from ...core.runs.settling import Blocker, WriteAttempts, WriteStatus, why_retry
from ...core.runs.steps import NULL
from ..engine.activity_runner import ActivityRunner
from ..engine.failures import Interrupted, PermanentFailure
from ..engine.gates import Gates
from ..tree.run_tree import RunTree
from .other_runs import OtherRuns, abandon


class _Blocked(Interrupted):
    """The write must wait for another run, and lets go of its tree's write lock meanwhile."""

    def __init__(self, by: Blocker) -> None:
        self.by = by


class Writes:
    def __init__(self, activities: ActivityRunner, gates: Gates, tree: RunTree) -> None:
        self._activities = activities
        self._log = activities.log
        self._state = activities.log.state
        self._gates = gates
        self._tree = tree
        self.other_runs = OtherRuns(activities, gates)

    async def make(self, write: WriteInput, shown: PreparedCall, *, idempotent: bool) -> Outcome:
        while True:
            try:
                return await self._tree.with_write_lock(
                    write, lambda: self._make(write, shown, WriteAttempts(idempotent))
                )
            except _Blocked as blocked:
                blocker = blocked.by
            if write.undoes:
                return Outcome.failure("the run has lost its lock, which passed on before it was reset")
            if blocker == "lock":
                await self.other_runs.await_lock(lambda: self._log.interrupted)
            elif outcome := await self.other_runs.await_key(write, lambda: self._log.interrupted):
                return outcome
            await self._log.checkpoint()

    async def _make(self, write: WriteInput, shown: PreparedCall, settling: WriteAttempts) -> Outcome:
        known = await self._attempt(write, settling)
        while (move := settling.move(known)) != "finish":
            if self._state.stop and not write.undoes:
                return _given_up(known, in_doubt=move == "ask" or settling.in_doubt)
            if move == "retry":
                self._log.record(WriteRetried(step=shown.id, reason=why_retry(known)))
                if settling.backoff:
                    await workflow.sleep(settling.backoff)
                known = await self._attempt(write, settling)
            elif write.undoes:
                return _given_up(known, in_doubt=True)
            else:
                known = await self._ask(write.model_copy(update={"attempt": known.attempt}), shown, known, settling)
        return known.outcome if known.state == "done" else known.outcome.model_copy(update={"status": "failed"})

    async def find_out(self, write: WriteInput, shown: PreparedCall, *, idempotent: bool) -> Outcome | None:
        """The outcome of a write that another run left in doubt, or None if it did not happen. Nothing is called."""
        known = await self._activities.execute(SETTLE, SettleInput(write=write, reason="its run ended first"))
        # That one attempt at an idempotent write did nothing says nothing of those before it.
        in_doubt = known.state == "unknown" or (
            idempotent and known.state in ("failed", "unstarted") and known.attempt > 1
        )
        while in_doubt:
            known = await self._ask(write.model_copy(update={"attempt": known.attempt}), shown, known, None)
            if self._state.stop:
                raise Interrupted
            in_doubt = known.state == "unknown"
        return known.outcome if known.state == "done" else None

    async def undo_all(self) -> None:
        """Newest first. A failed undo is recorded, and the others still run."""
        for position, write in reversed(list(enumerate(self._state.writes.made))):
            if not write.has_undo or position in self._state.writes.undone:
                continue
            if self._log.should_continue_as_new:
                raise Interrupted
            done = write.outcome
            args, result = (done.args or NULL).reference(), (done.output or NULL).reference()
            call = ToolCall(step=write.step, tool=write.tool, digest=write.digest, key=done.key or "", args=args)
            undo = await self.make(
                WriteInput(call=call, undoes=result), PreparedCall(step=write.step), idempotent=False
            )
            error = None if undo.status == "completed" else undo.error
            self._log.record(Undone(write=position, step=write.step, tool=write.tool, error=error))

    async def _attempt(self, write: WriteInput, settling: WriteAttempts) -> WriteStatus:
        first = settling.attempt == 1  # after that, only a stop ends the wait, since the write may be in doubt
        while (known := await self._send(write, settling)).blocked == "limit":
            try:
                await self.other_runs.await_slot(
                    write.call, lambda: self._log.interrupted if first else bool(self._state.stop)
                )
            except Interrupted:
                if first:
                    raise
                return known
            if first:
                await self._log.checkpoint()
        if known.blocked:
            raise _Blocked(known.blocked)
        return known

    async def _send(self, write: WriteInput, settling: WriteAttempts) -> WriteStatus:
        now = {"attempt": settling.attempt, "position": self._log.count, "in_doubt": settling.in_doubt}
        write = write.model_copy(update=now)
        summary = summary_of(f"undo {write.call.tool}" if write.undoes else write.call.tool, write.call.step)
        try:
            return await self._activities.execute(WRITE, write, summary)
        except PermanentFailure as error:
            settle = SettleInput(write=write, reason=str(error))
        try:
            return await self._activities.execute(SETTLE, settle, summary)
        except PermanentFailure as error:
            outcome = Outcome(status="unknown", error=f"{settle.reason}, and then {error}", called=True)
            return WriteStatus(state="unknown", attempt=write.attempt, outcome=outcome)

    async def _ask(
        self, write: WriteInput, shown: PreparedCall, known: WriteStatus, settling: WriteAttempts | None
    ) -> WriteStatus:
        """Waits for a person's word, or for the attempt to record its own outcome after all.

        A write that did not happen is tried again, unless there is no `settling`.
        """
        state, reason = self._state, known.outcome.error or ""
        place = f"write/{write.key}/{write.attempt}"
        while (state.id, place) in state.answers:
            place += "+"  # the last answer could not be recorded
        gate = Gate(
            kind="unknown_write",
            run=state.id,
            agent=state.setup.agent,
            place=place,
            reason=f"Nobody knows whether this write happened: {reason}",
            approvers=shown.ruling.approvers if shown.ruling else (),  # "not done" makes the call once more
            calls=(shown.model_copy(update={"args": known.outcome.args or shown.args}),),
        )
        watch = asyncio.create_task(self._activities.execute(AWAIT_OUTCOME, SettleInput(write=write, reason=reason)))

        def settled() -> bool:
            return watch.done() and watch.exception() is None

        try:
            _, decision = await self._gates.ask(gate, unless=lambda: settled() or state.stop is not None)
        except Interrupted:
            if not settled():
                return known
            self._gates.withdraw(gate.place)
            return watch.result()
        finally:
            abandon(watch)
        assert isinstance(decision, Resolve)
        if decision.outcome == "done":
            return await self._resolve(ResolveInput(write=write, decision=decision), known, settling)
        if settling is None:  # on the claim, for whoever waits for its `once` key or its lock
            left = Doubt(key=write.key, attempt=write.attempt, run=state.id, call=shown)
            await self._activities.execute(RESOLVE_DOUBT, ResolveDoubtInput(doubt=left, decision=decision))
            return known.model_copy(update={"state": "absent"})
        settling.not_done()
        return known if state.stop else await self._attempt(write, settling)

    async def _resolve(self, task: ResolveInput, known: WriteStatus, settling: WriteAttempts | None) -> WriteStatus:
        """If a person's "done" cannot be recorded, the write is as unknown as it was. It has certainly not failed."""
        try:
            return await self._activities.execute(RESOLVE, task)
        except PermanentFailure as error:
            if not self._log.is_current("unrecorded-resolve"):
                raise
            if settling:
                settling.ask_again()
            reason = f"a person said that it did, and that could not be recorded: {error}"
            outcome = known.outcome.model_copy(update={"status": "unknown", "error": reason})
            return WriteStatus(state="unknown", attempt=known.attempt, outcome=outcome)


def _given_up(known: WriteStatus, *, in_doubt: bool) -> Outcome:
    return known.outcome.model_copy(update={"status": "unknown" if in_doubt else "cancelled"})
