"""Several agents over several tasks: each is claimed, attempted in a child run on a lease, and reviewed."""

import asyncio
from contextlib import suppress
from typing import Any

from temporalio import workflow
from temporalio.common import RawValue

from ...core.contracts.crews import BEGIN_CREW, CLAIM, COMMISSION, GATHER, REVIEW, AboutTask
from ...core.contracts.operations import Nothing
from ...core.contracts.workflows import CREW
from ...core.crews.board import Board, TaskRecord
from ...core.crews.children import lease_for
from ...core.crews.ending import left_over, stop_due, verdict_on
from ...core.crews.events import TaskFinished, TaskReviewed
from ...core.data import clip
from ...core.runs.decisions import Reject
from ...core.runs.details import summary_of
from ...core.runs.events import Concluded, Judged
from ...core.runs.gates import Gate
from ..chronicle import Broken, Interrupted
from ..lifecycle import Lifecycle
from ..steps import together


@workflow.defn(name=CREW, sandboxed=False)
class Crew(Lifecycle):
    kind = "crew"
    begin = BEGIN_CREW

    @workflow.run
    async def run(self, *given: Any) -> RawValue:
        return await self.live(given)

    async def advance(self) -> None:
        if stop := stop_due(self._board, self.state.ledger):
            return self.chronicle.stop(stop.status, stop.reason, stop.exhausted)
        wave, slots = self._board.wave(), asyncio.Semaphore(self.state.setup.options.max_parallel)
        await together(self._see_to(task, wave, slots) for task in wave)

    async def tidy(self) -> None:
        if self.state.board is None:
            return
        self.chronicle.record(*left_over(self._board, self.state.ledger.limits.depth))
        with suppress(Broken):  # each task's output is in the report all the same
            self.chronicle.record(Concluded(result=(await self.chronicle.perform(GATHER, Nothing())).value))
        if verdict := verdict_on(self._board):
            self.chronicle.record(Judged(verdict=verdict))

    @property
    def _board(self) -> Board:
        assert self.state.board
        return self.state.board

    def _halted(self) -> bool:
        """Guidance does not interrupt a crew: it goes to the agents at work, and to those who start later."""
        return self.state.stop is not None or self.chronicle.weary

    async def _checkpoint(self) -> None:
        if self.state.paused:
            await workflow.wait_condition(lambda: not self.state.paused or self._halted())
        if self._halted():
            raise Interrupted

    async def _see_to(self, task: TaskRecord, wave: list[TaskRecord], slots: asyncio.Semaphore) -> None:
        about = AboutTask(task=task.outline.id)
        while not task.end:
            await self._checkpoint()
            try:
                match self._board.move(task, self.state.ledger.limits.depth):
                    case "claim":
                        await self._claim(about)
                    case "attempt":
                        async with slots:
                            await self._attempt(about, wave)
                    case "manager":
                        await self._ask_manager(about)
                    case "person":
                        await self._ask_person(task)
                    case finished:
                        self.chronicle.record(finished)
            except Broken as error:
                self.chronicle.record(TaskFinished(task=about.task, status="failed", reason=str(error)))

    async def _claim(self, about: AboutTask) -> None:
        why = None
        if self._board.formed.process in ("autonomous", "hierarchical"):
            why = (await self.adviser.consult(CLAIM, about, summary_of(about.task))).error
            if not why:
                return
        self.chronicle.record(self._board.default_claim(self._board.tasks[about.task], why))

    async def _attempt(self, about: AboutTask, wave: list[TaskRecord]) -> None:
        await self._checkpoint()
        commission = await self.chronicle.perform(COMMISSION, about, summary_of(about.task))
        room = self.state.setup.options.max_parallel - len(self.state.ledger.leases)
        shares = min(room, sum(not (task.end or task.working) for task in wave))
        await self.kin.children.run(commission, lease_for(self.state.ledger, commission, shares))

    async def _ask_manager(self, about: AboutTask) -> None:
        if error := (await self.adviser.consult(REVIEW, about, summary_of(about.task))).error:
            self.chronicle.record(TaskReviewed(task=about.task, by="manager", verdict="unavailable", feedback=error))

    async def _ask_person(self, task: TaskRecord) -> None:
        name = task.outline.id
        gate = Gate(
            kind="review",
            run=self.state.id,
            agent=task.agent or "",
            place=f"review/{name}/{len(task.attempts)}",
            reason=f'Task "{name}": {task.outline.title}',
            text=task.latest and task.latest.output,
        )
        _, decision = await self.desk.ask(gate, unless=self._halted)
        review = TaskReviewed(task=name, by="person", verdict="accepted")
        if isinstance(decision, Reject):
            feedback = clip((decision.feedback or "").strip(), 8_000)
            review = review.model_copy(update={"verdict": "rejected", "feedback": feedback})
        self.chronicle.record(review)
