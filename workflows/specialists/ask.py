"""One question: select specialists, gather their findings, and write an answer that rests on them alone."""

import asyncio
from typing import Any

from temporalio import workflow
from temporalio.common import RawValue

from ...core.contracts import specialists as c
from ...core.contracts.workflows import ASK
from ...core.reports.temporal_ui import summary_of
from ...core.runs.events import Concluded
from ...core.specialists.calls import SpecialistCall
from ...core.specialists.claims import Synthesis
from ...core.specialists.refreshing import RefreshReport, due
from ...core.specialists.state import AskState, RefreshSettled, Selected, SpecialistAsked, SpecialistHeard, Synthesized
from ..base_workflow import BaseRunWorkflow
from ..engine.failures import Interrupted, PermanentFailure
from ..run.steps import together
from .refresh import start_refresh


@workflow.defn(name=ASK, sandboxed=False)
class AskWorkflow(BaseRunWorkflow):
    kind = "ask"
    begin = c.BEGIN_ASK

    @workflow.run
    async def run(self, *given: Any) -> RawValue:
        return await self.run_to_end(given)

    async def advance(self) -> None:
        ask = self.state.ask
        assert ask
        match ask.next_action():
            case "select":
                await self._select(ask)
            case "call":
                slots = asyncio.Semaphore(self.state.setup.options.max_parallel)
                await together(self._call_specialist(ask, agent, slots) for agent in ask.unheard)
            case "refresh":
                self.log.record(RefreshSettled(refresh=await self._refresh(ask)))
            case "synthesize":
                await self._synthesize(ask)
            case "compose":
                self.log.record(Concluded(result=(await self.activities.execute(c.COMPOSE, ask)).value))
                self.log.stop("completed")

    async def _select(self, ask: AskState) -> None:
        ranking = (await self.activities.execute(c.SELECT, ask.terms)).selection
        if ask.terms.router == "model" and not ask.terms.agents:
            task = c.AskModelInput(inquiry=ask, model=self.state.setup.options.model, ranking=ranking)
            if not (error := (await self.models.call(c.CHOOSE, task)).error):
                return
            ranking = ranking.without_model(error)
        self.log.record(Selected(selection=ranking))

    async def _call_specialist(self, ask: AskState, agent: str, slots: asyncio.Semaphore) -> None:
        task = c.SpecialistInput(agent=agent, question=ask.terms.question, screen=ask.terms.screen)
        async with slots:
            if self.state.paused or self.state.stop:
                return
            if self.state.setup.version > 1:
                self.log.require_budget("tool_calls", "wall_time")
                task = task.model_copy(update={"seconds": self.state.ledger.left("wall_time")})
            self.log.record(SpecialistAsked(agent=agent))
            await asyncio.sleep(0)  # lets the others say so too, and the first activity saves all of it
            try:
                heard = await self.activities.execute(c.CALL_SPECIALIST, task, summary_of(agent))
            except (PermanentFailure, Interrupted) as trouble:
                error = str(trouble) or "the run was cancelled"
                heard = SpecialistHeard(hearing=SpecialistCall(agent=agent, outcome="failed", error=error))
            self.log.record(heard)

    async def _refresh(self, ask: AskState) -> RefreshReport:
        if ask.terms.refresh and ask.terms.refresh.refused:
            return ask.terms.refresh
        agents, skipped = due(ask.hearings[agent] for agent in ask.selected)
        requests = (c.RefreshRequest(agent=agent, store=self.log.run.store) for agent in agents)
        started = dict(zip(agents, await asyncio.gather(*map(start_refresh, requests)), strict=True))
        return RefreshReport(
            started=tuple(agent for agent in agents if started[agent]),
            merged=tuple(agent for agent in agents if not started[agent]),
            skipped=skipped,
        )

    async def _synthesize(self, ask: AskState) -> None:
        error = "no model is set"
        if ask.terms.has_model:
            task = c.AskModelInput(inquiry=ask, model=self.state.setup.options.model)
            error = (await self.models.call(c.SYNTHESIZE, task)).error
        if error:
            self.log.record(Synthesized(synthesis=Synthesis(reason=error)))
