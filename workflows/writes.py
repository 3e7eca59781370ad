"""Making a write exactly once, or finding out what became of it, and undoing it."""

import asyncio

from temporalio import workflow

from ..core.contracts.calls import AWAIT_OUTCOME, RESOLVE, SETTLE, WRITE, Call, Doubt, Ruling, Write
from ..core.runs.calls import Outcome, Prepared
from ..core.runs.decisions import Resolve
from ..core.runs.details import summary_of
from ..core.runs.events import Undone, WriteRetried
from ..core.runs.gates import Gate
from ..core.runs.settling import Attempted, Settling, why_retry
from ..core.runs.steps import NULL
from .chronicle import Broken, Chronicle, Interrupted
from .crews.kin import Kin
from .desk import Desk


class Writes:
    def __init__(self, chronicle: Chronicle, desk: Desk, kin: Kin) -> None:
        self._chronicle = chronicle
        self._state = chronicle.state
        self._desk = desk
        self._kin = kin

    async def make(self, write: Write, shown: Prepared, *, idempotent: bool) -> Outcome:
        return await self._kin.alone(write, lambda: self._make(write, shown, Settling(idempotent)))

    async def _make(self, write: Write, shown: Prepared, settling: Settling) -> Outcome:
        known = await self._attempt(write, settling)
        while (move := settling.move(known)) != "finish":
            if self._state.stop and not write.undoes:
                return _given_up(known, in_doubt=move == "ask" or settling.in_doubt)
            if move == "retry":
                self._chronicle.record(WriteRetried(step=shown.id, reason=why_retry(known)))
                if settling.backoff:
                    await workflow.sleep(settling.backoff)
                known = await self._attempt(write, settling)
            elif write.undoes:
                return _given_up(known, in_doubt=True)
            else:
                known = await self._ask(write.model_copy(update={"attempt": known.attempt}), shown, known, settling)
        return known.outcome if known.state == "done" else known.outcome.model_copy(update={"status": "failed"})

    async def undo_all(self) -> None:
        """Newest first. A failed undo is recorded, and the others still run."""
        for position, write in reversed(list(enumerate(self._state.writes))):
            if not write.has_undo or position in self._state.undone:
                continue
            if self._chronicle.weary:
                raise Interrupted
            done = write.outcome
            args, result = (done.args or NULL).reference(), (done.output or NULL).reference()
            call = Call(step=write.step, tool=write.tool, digest=write.digest, key=done.key or "", args=args)
            undo = await self.make(Write(call=call, undoes=result), Prepared(step=write.step), idempotent=False)
            error = None if undo.status == "completed" else undo.error
            self._chronicle.record(Undone(write=position, step=write.step, tool=write.tool, error=error))

    async def _attempt(self, write: Write, settling: Settling) -> Attempted:
        now = {"attempt": settling.attempt, "position": self._chronicle.count, "in_doubt": settling.in_doubt}
        write = write.model_copy(update=now)
        summary = summary_of(f"undo {write.call.tool}" if write.undoes else write.call.tool, write.call.step)
        try:
            return await self._chronicle.perform(WRITE, write, summary)
        except Broken as error:
            doubt = Doubt(write=write, reason=str(error))
        try:
            return await self._chronicle.perform(SETTLE, doubt, summary)
        except Broken as error:
            outcome = Outcome(status="unknown", error=f"{doubt.reason}, and then {error}", called=True)
            return Attempted(state="unknown", attempt=write.attempt, outcome=outcome)

    async def _ask(self, write: Write, shown: Prepared, known: Attempted, settling: Settling) -> Attempted:
        """Waits for a person's word, or for the attempt to record its own outcome after all."""
        state, reason = self._state, known.outcome.error or ""
        gate = Gate(
            kind="unknown_write",
            run=state.id,
            agent=state.setup.agent,
            place=f"write/{write.key}/{write.attempt}",
            reason=f"Nobody knows whether this write happened: {reason}",
            calls=(shown.model_copy(update={"args": known.outcome.args or shown.args}),),
        )
        watch = asyncio.create_task(self._chronicle.perform(AWAIT_OUTCOME, Doubt(write=write, reason=reason)))

        def settled() -> bool:
            return watch.done() and watch.exception() is None

        try:
            _, decision = await self._desk.ask(gate, unless=lambda: settled() or state.stop is not None)
        except Interrupted:
            if not settled():
                return known
            self._desk.withdraw(gate.place)
            return watch.result()
        finally:
            watch.cancel()
            watch.add_done_callback(lambda _: watch.cancelled() or watch.exception())  # or asyncio would log it
        assert isinstance(decision, Resolve)
        if decision.outcome == "done":
            return await self._chronicle.perform(RESOLVE, Ruling(write=write, decision=decision))
        settling.not_done()
        return known if state.stop else await self._attempt(write, settling)


def _given_up(known: Attempted, *, in_doubt: bool) -> Outcome:
    return known.outcome.model_copy(update={"status": "unknown" if in_doubt else "cancelled"})
