"""Running the steps of a revision or a turn. It goes on from wherever the state says that they stand."""

import asyncio
from collections.abc import Awaitable, Iterable, Sequence
from contextlib import suppress

from ...core.approvals.authorize import LEFT_OUT, authorize, to_confirm, unprepared_call
from ...core.approvals.plan_gate import at_plan_gate
from ...core.base.errors import did_you_mean
from ...core.contracts.calls import APPLY_RULES, CHECK_STEPS, COLLECT, PREPARE, CollectInput, StepsChecked
from ...core.plans.compiled import Node
from ...core.plans.schedule import schedule
from ...core.policy.dry_run import runnable
from ...core.reports.temporal_ui import summary_of
from ...core.runs.activity_inputs import look_ahead, prepare_input, prepared_calls, rules_input
from ...core.runs.calls import Outcome, with_rulings
from ...core.runs.events import CallsReady, StepFinished, StepStarted
from ...core.runs.steps import value_of
from ..engine.activity_runner import ActivityRunner
from ..engine.failures import Interrupted, PermanentFailure, Refusal
from ..engine.gates import Gates
from ..engine.model_calls import ModelCaller
from .approval_gates import ApprovalGates
from .calls import Calls
from .extraction import extracted
from .results import report_absent_fields

_LEFT_OUT = Outcome(status="skipped", error=LEFT_OUT.reason)


async def together(work: Iterable[Awaitable[None]]) -> None:
    """Lets all of it end before raising, so that nothing is left in flight."""
    errors = [error for error in await asyncio.gather(*work, return_exceptions=True) if error]
    if errors:
        raise next((error for error in errors if not isinstance(error, Interrupted)), errors[0])


class Steps:
    def __init__(self, activities: ActivityRunner, gates: Gates, models: ModelCaller, calls: Calls) -> None:
        self._activities = activities
        self._log = activities.log
        self._state = activities.log.state
        self._models = models
        self._calls = calls
        self._approvals = ApprovalGates(activities, gates)
        self._checked_at: tuple[int, int, int] | None = None

    async def run(self) -> None:
        state, eager = self._state, self._state.setup.options.eager

        def may_fuse(node: Node) -> bool:
            return unprepared_call(state, node) is not None

        nodes = runnable(state) if state.setup.options.dry_run else state.unfinished(state.nodes)
        for group in schedule(nodes, state.setup.tools, eager=eager, may_fuse=may_fuse):
            await (self._calls.fuse(group) if group.fused else self._side_by_side(group.nodes))

    async def _side_by_side(self, nodes: Sequence[Node]) -> None:
        running: dict[str, asyncio.Task[None]] = {}

        async def when_ready(node: Node) -> None:
            for name in node.after:
                if name in running:
                    await running[name]
            await self._step(node)

        running.update((node.id, asyncio.create_task(when_ready(node))) for node in nodes)
        await together(running.values())

    async def _step(self, node: Node) -> None:
        state, record = self._state, self._state.steps[node.id]
        if record.calls is None and (call := unprepared_call(state, node)):
            await self._check_rest(node)
            return await self._calls.make(node, call)
        await self._log.checkpoint()
        try:
            if record.calls is None:
                await self._prepare(node)
            self._refuse_denied(node)
            if record.calls and state.is_write(node) and at_plan_gate(state):
                raise Interrupted
            if record.calls and state.setup.options.dry_run and to_confirm(state, state.pending_calls(node)):
                return None
            if record.calls:
                await self._confirm(node)
            if record.calls is not None:
                await self._check_rest(node)
                await (self._each(node) if node.each else self._calls.make(node, record.calls[0]))
        except PermanentFailure as error:
            self._finish(node, Outcome.failure(str(error), error.by if isinstance(error, Refusal) else None))

    async def _prepare(self, node: Node) -> None:
        state = self._state
        self._log.require_budget("steps")
        if node.tool and not state.tool_of(node):
            raise PermanentFailure(f'unknown tool "{node.tool}"{did_you_mean(node.tool, state.setup.tools)}')
        task = prepare_input(state, [node]).model_copy(update={"agent": state.setup.agent})
        preparation = await self._activities.execute(PREPARE, task, summary_of(node.id), local=True)
        prepared = preparation.steps[node.id]
        report_absent_fields(self._log, f'step "{node.id}"', prepared.absent_fields)
        if prepared.outcome:
            return self._finish(node, prepared.outcome)
        calls = await extracted(self._log, self._models, prepared.calls) if node.extracted else prepared.calls
        if not node.tolerant and (faulty := next((call for call in calls if call.error), None)):
            raise PermanentFailure(faulty.error if faulty.item is None else f"item {faulty.item}: {faulty.error}")
        if calls and (tool := state.tool_of(node)) and tool.ruled and not prepared.judged:
            judged = await self._activities.execute(
                APPLY_RULES, rules_input(state, calls), summary_of(node.id), local=True
            )
            calls = with_rulings(calls, judged.rulings)
        self._log.record(CallsReady(step=node.id, calls=tuple(calls), filtered_out=prepared.filtered_out))
        for call in calls:
            if call.error:
                self._finish(node, Outcome.failure(call.error), call.item)

    def _refuse_denied(self, node: Node) -> None:
        """Before any of a step's calls is made or asked about. Only a loop of reads may go on without some."""
        state = self._state
        for call in state.writes.not_reused(state.pending_calls(node)) if state.policy else ():
            if (denial := authorize(state, call)).decision == "deny" and denial is not LEFT_OUT:
                reason = f"denied: {denial.reason}"
                if call.item is None or state.is_write(node) or not node.tolerant:
                    raise Refusal(reason if call.item is None else f"item {call.item}: {reason}", by="policy")
                self._finish(node, Outcome.failure(reason, "policy"), call.item)

    async def _confirm(self, node: Node) -> None:
        state = self._state
        self._skip_left_out(node)
        if calls := state.pending_calls(node):
            if not state.steps[node.id].started and not state.writes.has_reusable:
                self._calls.require_budget(calls[0])  # nobody should be asked about a call that cannot be made
            while not await self._approvals.confirm(node, state.pending_calls(node)):
                self._refuse_denied(node)
            self._skip_left_out(node)

    def _skip_left_out(self, node: Node) -> None:
        for call in self._state.pending_calls(node):
            if authorize(self._state, call) is LEFT_OUT:
                self._finish(node, _LEFT_OUT.model_copy(update={"args": call.args}), call.item)

    async def _check_rest(self, node: Node) -> None:
        """Before a first write, and the first after each wait for a person: stops a run that could only half apply."""
        state, tool = self._state, self._state.tool_of(node)
        if not (tool and (tool.writes or tool.from_model)) or state.direct:
            return
        if self._moment == self._checked_at:
            return
        await self._log.checkpoint()
        self._checked_at = self._moment
        if len(state.unfinished(state.nodes)) > 1 and self._log.is_current("check-before-writing"):
            await self._check(node)

    async def needs_gate(self) -> bool:
        """Whether a write ahead is sure to need a person. Raises Interrupted if one is sure to fail."""
        checked = await self._check(None)
        self._checked_at = self._moment
        return checked.needs_gate

    @property
    def _moment(self) -> tuple[int, int, int]:
        return self._state.round, len(self._state.closed), len(self._state.steering)

    async def _check(self, first: Node | None) -> StepsChecked:
        """`first` is the write that is about to be made, which fails by itself if it must."""
        state = self._state
        rest = [node for node in state.unfinished(state.nodes) if node.id not in state.approvals.left_out]
        # Under a policy it is looked at too, since it counts toward the totals of the others.
        rest = rest if state.setup.policy else [node for node in rest if node is not first]
        checked = await self._activities.execute(
            CHECK_STEPS, look_ahead(state, rest, prepared_calls(state, rest)), local=True
        )
        if checked.step:
            error = f"{checked.error} (found before {f'{first.id} was made' if first else 'its plan began to write'})"
            outcome = Outcome.failure(f"denied: {error}", "policy") if checked.denied else Outcome.failure(error)
            self._finish(state.steps[checked.step].node, outcome)
            raise Interrupted
        return checked

    async def _each(self, node: Node) -> None:
        record, tool = self._state.steps[node.id], self._state.tool_of(node)
        self._begin(node)
        with suppress(Interrupted):
            if tool and tool.read_only:
                await together(self._calls.make(node, call) for call in self._state.pending_calls(node))
            for call in self._state.pending_calls(node):
                await self._calls.make(node, call)
        items = dict(sorted(record.items.items()))
        if not node.tolerant and (failed := [item for item in items if items[item].status == "failed"]):
            raise PermanentFailure(f"item {failed[0]}: {items[failed[0]].error}")
        if self._state.pending_calls(node) or any(
            outcome.status in ("unknown", "cancelled") for outcome in items.values()
        ):
            raise Interrupted
        values = tuple(value_of(outcome).reference() for outcome in items.values() if outcome.status != "skipped")
        collected = await self._activities.execute(
            COLLECT, CollectInput(values=values), summary_of(node.id), local=True
        )
        self._finish(node, Outcome(status="completed", output=collected.value))

    def _begin(self, node: Node) -> None:
        if None not in self._state.steps[node.id].started:
            self._log.require_budget("steps")
            self._log.record(StepStarted(step=node.id))

    def _finish(self, node: Node, outcome: Outcome, item: int | None = None) -> None:
        """Ends a step or an item without a tool call. A failed step is charged, which bounds a model that flails."""
        if item is None and outcome.status == "failed":
            self._begin(node)
        self._log.record(StepFinished(step=node.id, item=item, outcome=outcome))
