"""Several agents over several tasks: each is claimed, attempted in a child run on a lease, and reviewed."""

import asyncio
from contextlib import suppress
from typing import Any

from temporalio import workflow
from temporalio.common import RawValue

from ..core.approvals.decisions import Reject
from ..core.approvals.gates import Gate
from ..core.base.data import clip
from ..core.contracts.activities import Nothing
from ..core.contracts.crews import BEGIN_CREW, CLAIM, COMMISSION, GATHER, REVIEW, TAKE_EDGE, TYPE_OUTPUT, TaskInput
from ..core.contracts.workflows import CREW
from ..core.crews.ending import left_over, stop_due, verdict_on
from ..core.crews.events import TaskFinished, TaskReviewed
from ..core.crews.state import CrewState, TaskRecord
from ..core.reports.temporal_ui import summary_of
from ..core.runs.events import Concluded, Judged
from ..core.tree.children import lease_for
from .base_workflow import BaseRunWorkflow
from .engine.failures import Interrupted, PermanentFailure
from .run.steps import together


@workflow.defn(name=CREW, sandboxed=False)
class CrewWorkflow(BaseRunWorkflow):
    kind = "crew"
    begin = BEGIN_CREW

    @workflow.run
    async def run(self, *given: Any) -> RawValue:
        return await self.run_to_end(given)

    async def advance(self) -> None:
        if stop := stop_due(self._crew, self.state.ledger):
            return self.log.stop(stop.status, stop.reason, stop.exhausted)
        wave, slots = self._crew.wave(), asyncio.Semaphore(self.state.setup.options.max_parallel)
        await together(self._run_task(task, wave, slots) for task in wave)

    async def before_end(self) -> None:
        if self.state.crew is None:
            return
        self.log.record(*left_over(self._crew, self.state.ledger.limits.depth))
        with suppress(PermanentFailure):  # each task's output is in the report all the same
            self.log.record(Concluded(result=(await self.activities.execute(GATHER, Nothing())).value))
        if verdict := verdict_on(self._crew):
            self.log.record(Judged(verdict=verdict))

    @property
    def _crew(self) -> CrewState:
        assert self.state.crew
        return self.state.crew

    def _halted(self) -> bool:
        """Guidance does not interrupt a crew: it goes to the agents at work, and to those who start later."""
        return self.state.stop is not None or self.log.should_continue_as_new

    async def _checkpoint(self) -> None:
        if self.state.paused:
            await workflow.wait_condition(lambda: not self.state.paused or self._halted())
        if self._halted():
            raise Interrupted

    async def _run_task(self, task: TaskRecord, wave: list[TaskRecord], slots: asyncio.Semaphore) -> None:
        about = TaskInput(task=task.outline.id)
        while not task.end:
            await self._checkpoint()
            try:
                match self._crew.next_action(task, self.state.ledger.limits.depth):
                    case "claim":
                        await self._claim(about)
                    case "attempt":
                        async with slots:
                            await self._attempt(about, wave)
                    case "type_output":
                        await self._type_output(about)
                    case "take_edge":
                        taken = await self.activities.execute(TAKE_EDGE, about, summary_of(about.task))
                        return self.log.record(*taken.events)  # even after an edge to itself, another may be due first
                    case "manager":
                        await self._ask_manager(about)
                    case "person":
                        await self._ask_person(task)
                    case finished:
                        self.log.record(finished)
            except PermanentFailure as error:
                self.log.record(TaskFinished(task=about.task, status="failed", reason=str(error)))

    async def _claim(self, about: TaskInput) -> None:
        why = None
        if self._crew.formed.process in ("autonomous", "hierarchical"):
            why = (await self.models.call(CLAIM, about, summary_of(about.task))).error
            if not why:
                return
        self.log.record(self._crew.default_claim(self._crew.tasks[about.task], why))

    async def _attempt(self, about: TaskInput, wave: list[TaskRecord]) -> None:
        if self._crew.tasks[about.task].attempts:
            await self.tree.root.writes_recorded()
        await self._checkpoint()
        commission = await self.activities.execute(COMMISSION, about, summary_of(about.task))
        room = self.state.setup.options.max_parallel - len(self.state.ledger.leases)
        shares = min(room, sum(not (task.end or task.working) for task in wave))
        lease = lease_for(self.state.ledger, commission, shares)
        await self.tree.children.run(commission, lease, self._crew.child_name(about.task))

    async def _type_output(self, about: TaskInput) -> None:
        if error := (await self.models.call(TYPE_OUTPUT, about, summary_of(about.task))).error:
            raise PermanentFailure(f"its output does not fit its schema: {error}")

    async def _ask_manager(self, about: TaskInput) -> None:
        if error := (await self.models.call(REVIEW, about, summary_of(about.task))).error:
            self.log.record(TaskReviewed(task=about.task, by="manager", verdict="unavailable", feedback=error))

    async def _ask_person(self, task: TaskRecord) -> None:
        name = task.outline.id
        gate = Gate(
            kind="review",
            run=self.state.id,
            agent=task.agent or "",
            place=f"review/{name}/{len(task.attempts)}",
            reason=f'Task "{name}": {task.outline.title}',
            text=task.output,
        )
        _, decision = await self.gates.ask(gate, unless=self._halted)
        review = TaskReviewed(task=name, by="person", verdict="accepted")
        if isinstance(decision, Reject):
            feedback = clip((decision.feedback or "").strip(), 8_000)
            review = review.model_copy(update={"verdict": "rejected", "feedback": feedback})
        self.log.record(review)
