"""The one call path: whatever the mode, a call is charged, made and recorded here."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from typing import TypeAlias

from ..core.contracts.advice import ANSWER, AboutCall
from ..core.contracts.calls import READ, Write
from ..core.plans.outline import Node
from ..core.plans.schedule import Group
from ..core.runs.calls import Outcome, Prepared
from ..core.runs.details import summary_of
from ..core.runs.events import StepFinished, StepStarted
from ..core.runs.tasks import call_of, fused_reads, one_read, scope_of
from .chronicle import Broken, Chronicle
from .consulting import Adviser
from .desk import Desk
from .writes import Writes

InWorkflow: TypeAlias = Callable[[Prepared], Awaitable[Outcome]]
"""A tool that the workflow runs itself. If it is interrupted, it is called again for the same call."""


class Calls:
    def __init__(
        self, chronicle: Chronicle, desk: Desk, adviser: Adviser, writes: Writes, own: Mapping[str, InWorkflow]
    ) -> None:
        self._chronicle = chronicle
        self._state = chronicle.state
        self._desk = desk
        self._adviser = adviser
        self._own = own
        self._writes = writes
        self._slots = asyncio.Semaphore(self._state.setup.options.max_parallel)

    async def make(self, node: Node, call: Prepared) -> None:
        async with self._slots:
            await self._desk.checkpoint()
            if earlier := self._reusable(call):
                return self.finish(call, earlier.model_copy(update={"reused": True, "called": False, "seconds": 0}))
            if call.item not in self._state.steps[node.id].started:
                self.afford(call)
                self._chronicle.record(StepStarted(step=call.step, item=call.item, tool=call.tool))
            try:
                outcome = await self._make(node, call)
            except Broken as error:
                outcome = Outcome(status="failed", error=str(error), called=True)
            self.finish(call, outcome)

    async def fuse(self, group: Group) -> None:
        """Makes as many of a group's quick reads as the budget allows, in one local activity."""
        state, chronicle = self._state, self._chronicle
        while pending := state.unfinished(group.nodes):
            await self._desk.checkpoint()
            chronicle.afford("steps", "tool_calls", "wall_time")
            room = int(min(state.ledger.left("steps"), state.ledger.left("tool_calls")))
            tools = {node.id: node.tool for node in pending[:room]}
            waves = [allowed for wave in group.waves if (allowed := [node for node in wave if node.id in tools])]
            reads = fused_reads(chronicle.run, state, waves)
            summary = summary_of(f"{len(tools)} quick reads", pending[0].id)
            for each in (await chronicle.perform(READ, reads, summary, local=True)).readings:
                step, tool = each.step, tools[each.step]
                ended = each.outcome and StepFinished(step=step, tool=tool, outcome=each.outcome)
                chronicle.record(ended or StepStarted(step=step, tool=tool))

    def afford(self, call: Prepared) -> None:
        self._chronicle.afford("wall_time")
        if call.item is None:
            self._chronicle.afford("steps")
        if call.tool:
            self._chronicle.afford("tool_calls")

    def finish(self, call: Prepared, outcome: Outcome) -> None:
        self._chronicle.record(StepFinished(step=call.step, item=call.item, tool=call.tool, outcome=outcome))

    def _reusable(self, call: Prepared) -> Outcome | None:
        earlier = (write.outcome for write in self._state.reusable)
        return next((each for each in earlier if call.fingerprint and each.fingerprint == call.fingerprint), None)

    async def _make(self, node: Node, call: Prepared) -> Outcome:
        chronicle, state = self._chronicle, self._state
        if (tool := state.tool_of(node)) is None:
            advice = await self._adviser.consult(ANSWER, AboutCall(call=call), summary_of(call.id))
            return Outcome.failure(advice.error) if advice.error else Outcome(status="completed", output=advice.value)
        if tool.in_workflow:
            return (await self._own[tool.name](call)).model_copy(update={"args": call.args, "called": True})
        task, scope = call_of(chronicle.run, state, node, call), None if call.args else scope_of(state, node.sources)
        if tool.writes:
            return await self._writes.make(Write(call=task, scope=scope), call, idempotent=tool.idempotent)
        read, summary = one_read(state, task, scope), summary_of(tool.name, call.id)
        *_, end = (await chronicle.perform(READ, read, summary, local=tool.quick)).readings
        assert end.outcome
        return end.outcome
