"""The one call path: whatever the mode, a call is authorised, charged, made and recorded here."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from typing import TypeAlias

from ...core.approvals.authorize import authorize
from ...core.contracts.calls import READ, Scope, ToolCall, WriteInput
from ...core.contracts.model_calls import ANSWER, StepModelInput
from ...core.plans.compiled import Node
from ...core.plans.schedule import Group
from ...core.reports.temporal_ui import summary_of
from ...core.runs.activity_inputs import call_of, fused_reads, one_read, scope_of
from ...core.runs.calls import Outcome, PreparedCall
from ...core.runs.events import StepFinished, StepStarted
from ...core.waits.tools import WAIT_TOOLS
from ..engine.activity_runner import ActivityRunner
from ..engine.failures import Interrupted, PermanentFailure
from ..engine.model_calls import ModelCaller
from ..waits.waits import Waits
from .writes import Writes

InWorkflow: TypeAlias = Callable[[PreparedCall], Awaitable[Outcome]]
"""A tool that the workflow runs itself. If it is interrupted, it is called again for the same call."""
_REUSED = {"reused": True, "called": False, "seconds": 0}


class Calls:
    def __init__(
        self, activities: ActivityRunner, models: ModelCaller, writes: Writes, own: Mapping[str, InWorkflow]
    ) -> None:
        self._activities = activities
        self._log = activities.log
        self._state = activities.log.state
        self._models = models
        self._waits = Waits(activities)
        self._own = {**own, **{spec.name: self._waits.call for spec in WAIT_TOOLS}}
        self._writes = writes
        self._slots = asyncio.Semaphore(self._state.setup.options.max_parallel)

    async def make(self, node: Node, call: PreparedCall) -> None:
        async with self._slots:
            await self._log.checkpoint()
            if (equal := self._state.writes.equal_to(call)) and equal.outcome.status == "completed":
                return self.finish(call, equal.outcome.model_copy(update=_REUSED))
            if not authorize(self._state, call).allowed:
                raise Interrupted
            if call.item not in self._state.steps[node.id].started:
                self.require_budget(call)
                self._log.record(StepStarted(step=call.step, item=call.item, tool=call.tool))
            try:
                outcome = await self._make(node, call)
            except PermanentFailure as error:
                outcome = Outcome(status="failed", error=str(error), called=True)
            self.finish(call, outcome)

    async def fuse(self, group: Group) -> None:
        """Makes as many of a group's quick reads as the budget allows, in one local activity."""
        state, log = self._state, self._log
        while pending := state.unfinished(group.nodes):
            await self._log.checkpoint()
            log.require_budget("steps", "tool_calls", "wall_time")
            room = int(min(state.ledger.left("steps"), state.ledger.left("tool_calls")))
            tools = {node.id: node.tool for node in pending[:room]}
            waves = [allowed for wave in group.waves if (allowed := [node for node in wave if node.id in tools])]
            reads = fused_reads(log.run, state, waves)
            summary = summary_of(f"{len(tools)} quick reads", pending[0].id)
            for each in (await self._activities.execute(READ, reads, summary, local=True)).readings:
                step, tool = each.step, tools[each.step]
                ended = each.outcome and StepFinished(step=step, tool=tool, outcome=each.outcome)
                log.record(ended or StepStarted(step=step, tool=tool))

    def require_budget(self, call: PreparedCall) -> None:
        self._log.require_budget("wall_time")
        if call.item is None:
            self._log.require_budget("steps")
        if call.tool:
            self._log.require_budget("tool_calls")

    def finish(self, call: PreparedCall, outcome: Outcome) -> None:
        self._log.record(StepFinished(step=call.step, item=call.item, tool=call.tool, outcome=outcome))

    async def _make(self, node: Node, call: PreparedCall) -> Outcome:
        log, state = self._log, self._state
        if (tool := state.tool_of(node)) is None:
            result = await self._models.call(ANSWER, StepModelInput(call=call), summary_of(call.id))
            return Outcome.failure(result.error) if result.error else Outcome(status="completed", output=result.value)
        if tool.in_workflow:
            return (await self._own[tool.name](call)).model_copy(update={"args": call.args, "called": True})
        task, scope = call_of(log.run, state, node, call), None if call.args else scope_of(state, node.sources)
        if tool.writes:
            return await self._writes.make(WriteInput(call=task, scope=scope), call, idempotent=tool.idempotent)
        if node.poll:
            return await self._waits.poll(node, call, task)
        return await self._read(task, scope, quick=tool.quick)

    async def _read(self, call: ToolCall, scope: Scope | None, *, quick: bool) -> Outcome:
        tries, summary = 0, summary_of(call.tool, call.step)
        while True:
            read = one_read(self._state, call, scope).model_copy(update={"tries": tries})
            result = await self._activities.execute(READ, read, summary, local=quick)
            if (tries := result.blocked_after) is None:
                break
            await self._writes.other_runs.await_slot(call, lambda: self._log.interrupted)
            await self._log.checkpoint()
        *_, end = result.readings
        assert end.outcome
        return end.outcome
