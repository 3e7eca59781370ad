"""What every kind of run shares: how it begins, listens, continues as new and ends."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NoReturn

from temporalio import workflow
from temporalio.common import RawValue
from temporalio.exceptions import ApplicationError

from ..core.approvals.decisions import Cancel
from ..core.base.limits import MAX_PAYLOAD_BYTES
from ..core.contracts.activities import BEGIN, ActivitySpec, Nothing, RawInput, StartResult
from ..core.contracts.hooks import ON_END
from ..core.contracts.threads import JOIN_THREAD
from ..core.contracts.tree import ChildResult
from ..core.contracts.workflows import REPORT_QUERY, RunRef
from ..core.journal.batches import RunKind
from ..core.reports.report import carried_report
from ..core.retries.links import link_in
from ..core.runs.calls import Outcome
from ..core.runs.events import Ended, Setup, Started, StepFinished
from ..core.threads.order import NEW_MESSAGE, WITHDRAWN, awaits_turn, gives_way
from ..core.tree.signals import TREE_SIGNAL
from ..core.waits.sending import SEND
from .engine.activity_runner import ActivityRunner
from .engine.decision_signals import DecisionInbox
from .engine.event_log import EventLog
from .engine.failures import Interrupted, PermanentFailure
from .engine.gates import Gates
from .engine.hooks import HookNotifier
from .engine.model_calls import ModelCaller
from .engine.payloads import payload
from .engine.start_input import assignment_from_parent, own_continuation
from .engine.visibility import Visibility
from .run.retrying import take_over
from .run.writes import Writes
from .tree.run_tree import RunTree
from .waits.event_signals import EventInbox


class BaseRunWorkflow(ABC):
    """A subclass says how to take the next step from any state. It is asked again until it records a stop."""

    kind: RunKind
    begin: ActivitySpec[RawInput, StartResult]

    def __init__(self) -> None:
        info = workflow.info()
        self.log = EventLog(RunRef(id=info.workflow_id, root=info.workflow_id, origin=info.first_execution_run_id))
        self.state = self.log.state
        self.activities = ActivityRunner(self.log)
        self.inbox = DecisionInbox(self.activities)
        self.gates = Gates(self.activities, self.inbox)
        self.models = ModelCaller(self.activities)
        self.tree = RunTree(self.activities, self.inbox, self.gates)
        self.writes = Writes(self.activities, self.gates, self.tree)
        self._events = EventInbox(self.log, self.inbox, self.tree.channel)
        self._visibility = Visibility(self.activities)
        self._account: ChildResult | None = None

    @abstractmethod
    async def advance(self) -> None:
        """May raise Interrupted, to be asked again, or PermanentFailure, which fails the run."""

    async def before_end(self) -> None:  # noqa: B027 (most runs have nothing to do here)
        """Runs once the run has stopped, before it ends."""

    @workflow.signal(dynamic=True)
    def signal(self, name: str, arguments: Sequence[RawValue]) -> None:
        """A typed handler would drop a malformed signal, or leave the run stuck on it."""
        if name == NEW_MESSAGE:  # a decision that came before it is judged first
            return self.log.stop("cancelled", WITHDRAWN) if self.inbox.empty and gives_way(self.state) else None
        sent = [argument.payload.data for argument in arguments]
        if name == TREE_SIGNAL:
            self.tree.receive(sent)
        elif name == SEND:
            self._events.receive(sent)
        else:
            self.inbox.receive(name, sent)

    @workflow.query(name=REPORT_QUERY)
    def report(self) -> RawValue:
        return payload(carried_report(self.state, self.activities.notice))

    async def run_to_end(self, given: Sequence[Any]) -> RawValue:
        """The body of a workflow's `run(self, *given)`, which no number or type of arguments can make fail."""
        main = asyncio.create_task(self._run_until_close(given[0] if len(given) == 1 else list(given) or None))
        background = [
            self._serve_inbox(),
            self.inbox.let_cancels_overtake(),
            self.activities.flush_when_idle(),
            self._visibility.follow(),
            self.gates.follow_resets(),
            self.tree.channel.raise_crashes(),
        ]
        tasks = [main, *map(asyncio.create_task, background)]
        cancelled = False
        while not any(task.done() for task in tasks):
            try:
                await workflow.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            except asyncio.CancelledError:  # Temporal's own cancellation, which must not cut a write short
                cancelled = True
                self.inbox.take(Cancel(), lambda _: None)
        try:
            next(task for task in tasks if task.done()).result()
        except PermanentFailure as error:
            raise ApplicationError(f"the journal cannot be kept: {error}", type="failed", non_retryable=True) from None
        if not self.state.ended:
            self._visibility.hand_over()
            workflow.continue_as_new(payload(self.log.continuation()))
        self._visibility.update()
        if self.state.status in ("failed", "exhausted") or (cancelled and self.log.cancelled):
            self._fail()
        return self._result()

    async def _run_until_close(self, given: Any) -> None:
        await self._begin(given)
        self.tree.listen()
        self._events.listen()
        state, hooks = self.state, HookNotifier(self.activities)
        while not (state.stop or self.log.should_continue_as_new):
            if state.paused:
                await workflow.wait_condition(
                    lambda: not state.paused or bool(state.stop) or self.log.should_continue_as_new
                )
                continue
            try:
                if awaits_turn(state):
                    joined = await self.activities.execute(JOIN_THREAD, Nothing())
                    self.log.record(*() if state.stop else joined.events)
                    continue
                await self.writes.other_runs.take_lock()
                is_taking_over = state.started.retry and not state.retry.carried_over
                await (take_over(self.activities, self.writes) if is_taking_over else self.advance())
            except PermanentFailure as error:
                self.log.stop("failed", str(error))
            except Interrupted:
                await workflow.wait_condition(lambda: not self.log.waiting_for_budget)
        # Its end would cut its children short. A wait for nothing would cost an idle timer and an upsert.
        if not self.tree.channel.idle:
            await workflow.wait_condition(lambda: self.tree.channel.idle)
        if state.stop and not state.ended:
            with suppress(Interrupted):
                await self._end()
        self.tree.lock.give_back()
        await hooks.finish()
        if state.ended and self.tree.is_child:
            self._account = await self.tree.account()
        if state.ended and self.begin is BEGIN and not self.tree.is_child:
            await self.activities.seal()
        await self.activities.outbox.make_room(MAX_PAYLOAD_BYTES)  # for its result, or its continuation
        # Nothing is awaited between the last look at these and the end of the execution, so no signal is lost.
        while not (self.log.can_close and self._signals_handled()):
            await (workflow.wait_condition(self._signals_handled) if self.log.can_close else self.activities.flush())

    def _signals_handled(self) -> bool:
        return (self.inbox.empty or self.state.ended is not None) and self.tree.channel.idle

    async def _begin(self, given: Any) -> None:
        if continuation := own_continuation(given):
            return await self.activities.load_journal(continuation)
        if assignment := assignment_from_parent(given):
            return await self.tree.join(assignment)
        try:
            beginning = await self.activities.execute(self.begin, RawInput(input=given), local=True)
        except (PermanentFailure, ValueError) as error:  # ValueError: it is not JSON
            # It never learned whether there is a hook, so it tries.
            retry = link_in(given, self.state.id)
            self.log.record(Started(run=self.state.id, kind=self.kind, retry=retry, setup=Setup(hooks=(ON_END,))))
            self.log.stop("failed", str(error))
        else:
            self.log.run = beginning.run
            if beginning.sealed:
                return self.log.restore(beginning.events)
            self.log.record(*beginning.events)

    async def _serve_inbox(self) -> None:
        await workflow.wait_condition(lambda: self.log.count > 0)
        await self.inbox.serve()

    async def _end(self) -> None:
        state = self.state
        self.gates.withdraw()
        for step, record in state.steps.items():
            unfinished = [item for item in record.started if item is not None and item not in record.items]
            for item in unfinished + ([None] if record.started and not record.outcome else []):
                self.log.record(StepFinished(step=step, item=item, outcome=Outcome(status="cancelled")))
        await self.before_end()
        if not self.inbox.empty:
            await workflow.wait_condition(lambda: self.inbox.empty)
        assert state.stop
        if state.stop.undo:
            await self.writes.undo_all()
        self.log.record(Ended(status=state.stop.status, reason=state.stop.reason))

    def _result(self) -> RawValue:
        return payload(self._account) if self._account else self.report()

    def _fail(self) -> NoReturn:
        """Shows the run as failed, or cancelled, in Temporal."""
        assert self.state.ended
        if self.log.cancelled:
            raise asyncio.CancelledError
        status, reason = self.state.ended.status, self.state.ended.reason
        raise ApplicationError(reason or status, self._result(), type=status, non_retryable=True)
