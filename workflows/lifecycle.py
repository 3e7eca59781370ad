"""What every kind of run shares: how it begins, listens, continues as new and ends."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NoReturn

from pydantic import ValidationError
from temporalio import workflow
from temporalio.common import RawValue
from temporalio.exceptions import ApplicationError

from ..core.contracts.crews import Assignment
from ..core.contracts.hooks import ON_END
from ..core.contracts.operations import BEGIN, Beginning, Given, Operation
from ..core.contracts.workflows import REPORT_QUERY, Continuation, RunRef
from ..core.crews.children import settlement_of
from ..core.crews.notes import NOTE
from ..core.journal import RunKind
from ..core.runs.calls import Outcome
from ..core.runs.decisions import Cancel
from ..core.runs.events import Ended, Setup, Started, StepFinished
from ..core.runs.report import carried_report
from .chronicle import Broken, Chronicle, Interrupted
from .consulting import Adviser
from .crews.kin import Kin
from .desk import Desk
from .dispatch import payload
from .display import Display
from .herald import Herald
from .writes import Writes


class Lifecycle(ABC):
    """A subclass says how to take the next step from any state. It is asked again until it records a stop."""

    kind: RunKind
    begin: Operation[Given, Beginning]

    def __init__(self) -> None:
        info = workflow.info()
        self.chronicle = Chronicle(
            RunRef(id=info.workflow_id, root=info.workflow_id, origin=info.first_execution_run_id)
        )
        self.state = self.chronicle.state
        self.desk = Desk(self.chronicle)
        self.adviser = Adviser(self.chronicle)
        self.kin = Kin(self.chronicle, self.desk)
        self.writes = Writes(self.chronicle, self.desk, self.kin)
        self._display = Display(self.chronicle)

    @abstractmethod
    async def advance(self) -> None:
        """May raise Interrupted, to be asked again, or Broken, which fails the run."""

    async def tidy(self) -> None:  # noqa: B027 (most runs have nothing to tidy)
        """Runs once the run has stopped, before it ends."""

    @workflow.signal(dynamic=True)
    def signal(self, name: str, arguments: Sequence[RawValue]) -> None:
        """A typed handler would drop a malformed signal, or leave the run stuck on it."""
        sent = [argument.payload.data for argument in arguments]
        self.kin.receive(sent) if name == NOTE else self.desk.receive(name, sent)

    @workflow.query(name=REPORT_QUERY)
    def report(self) -> RawValue:
        return payload(carried_report(self.state, self.chronicle.notice))

    async def live(self, given: Sequence[Any]) -> RawValue:
        """The body of a workflow's `run(self, *given)`, which no number or type of arguments can make fail."""
        life = asyncio.create_task(self._life(given[0] if len(given) == 1 else list(given) or None))
        chores = [self._serve_desk(), self.chronicle.flush_when_idle(), self._display.follow()]
        tasks = [life, *map(asyncio.create_task, chores)]
        cancelled = False
        while not any(task.done() for task in tasks):
            try:
                await workflow.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            except asyncio.CancelledError:  # Temporal's own cancellation, which must not cut a write short
                cancelled = True
                self.desk.take(Cancel(), lambda _: None)
        try:
            next(task for task in tasks if task.done()).result()
        except Broken as error:
            raise ApplicationError(f"the journal cannot be kept: {error}", type="failed", non_retryable=True) from None
        if not self.state.ended:
            workflow.continue_as_new(payload(self.chronicle.continuation()))
        self._display.update()
        if self.state.status in ("failed", "exhausted") or (cancelled and self.chronicle.cancelled):
            self._fail()
        return self._result()

    async def _life(self, given: Any) -> None:
        await self._begin(given)
        self.kin.listen()
        state, herald = self.state, Herald(self.chronicle)
        while not (state.stop or self.chronicle.weary):
            if state.paused:
                await workflow.wait_condition(lambda: not state.paused or bool(state.stop) or self.chronicle.weary)
                continue
            try:
                await self.advance()
            except Broken as error:
                self.chronicle.stop("failed", str(error))
            except Interrupted:
                await workflow.wait_condition(lambda: not self.chronicle.starved)
        # Its end would cut its children short. A wait for nothing would cost an idle timer and an upsert.
        if not self.kin.line.quiet:
            await workflow.wait_condition(lambda: self.kin.line.quiet)
        if state.stop and not state.ended:
            with suppress(Interrupted):
                await self._end()
        await herald.finish()
        if state.ended and self.begin is BEGIN and not self.kin.is_child:
            await self.chronicle.seal()
        # Nothing is awaited between the last look at these and the end of the execution, so no signal is lost.
        while not (self.chronicle.can_leave and self._heard_out()):
            await (workflow.wait_condition(self._heard_out) if self.chronicle.can_leave else self.chronicle.flush())

    def _heard_out(self) -> bool:
        return (self.desk.clear or self.state.ended is not None) and self.kin.line.quiet

    async def _begin(self, given: Any) -> None:
        with suppress(ValidationError):
            return await self.chronicle.recall(Continuation.model_validate(given))
        with suppress(ValidationError):
            if workflow.info().parent:
                return await self.kin.join(Assignment.model_validate(given))
        try:
            beginning = await self.chronicle.perform(self.begin, Given(input=given), local=True)
        except (Broken, ValueError) as error:  # ValueError: it is not JSON
            # It never learned whether there is a hook, so it tries.
            self.chronicle.record(Started(run=self.state.id, kind=self.kind, setup=Setup(hooks=(ON_END,))))
            self.chronicle.stop("failed", str(error))
        else:
            self.chronicle.run = beginning.run
            if beginning.sealed:
                return self.chronicle.take_over(beginning.events)
            self.chronicle.record(*beginning.events)

    async def _serve_desk(self) -> None:
        await workflow.wait_condition(lambda: self.chronicle.count > 0)
        await self.desk.serve()

    async def _end(self) -> None:
        state = self.state
        self.desk.withdraw()
        for step, record in state.steps.items():
            unfinished = [item for item in record.started if item is not None and item not in record.items]
            for item in unfinished + ([None] if record.started and not record.outcome else []):
                self.chronicle.record(StepFinished(step=step, item=item, outcome=Outcome(status="cancelled")))
        await self.tidy()
        if not self.desk.clear:
            await workflow.wait_condition(lambda: self.desk.clear)
        assert state.stop
        if state.stop.undo:
            await self.writes.undo_all()
        self.chronicle.record(Ended(status=state.stop.status, reason=state.stop.reason))

    def _result(self) -> RawValue:
        return payload(settlement_of(self.state)) if self.kin.is_child else self.report()

    def _fail(self) -> NoReturn:
        """Shows the run as failed, or cancelled, in Temporal."""
        assert self.state.ended
        if self.chronicle.cancelled:
            raise asyncio.CancelledError
        status, reason = self.state.ended.status, self.state.ended.reason
        raise ApplicationError(reason or status, self._result(), type=status, non_retryable=True)
