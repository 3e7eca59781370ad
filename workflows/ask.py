"""One question: select specialists, gather their findings, and write an answer that rests on them alone."""

import asyncio
from typing import Any

from temporalio import workflow
from temporalio.common import RawValue

from ..core.contracts import panels as c
from ..core.contracts.workflows import ASK
from ..core.panels.claims import Synthesis
from ..core.panels.hearings import Hearing
from ..core.panels.inquiry import Inquiry, RefreshSettled, Selected, SpecialistAsked, SpecialistHeard, Synthesized
from ..core.panels.refreshing import RefreshReport, due
from ..core.runs.details import summary_of
from ..core.runs.events import Concluded
from .chronicle import Broken, Interrupted
from .lifecycle import Lifecycle
from .refresh import start_refresh


@workflow.defn(name=ASK, sandboxed=False)
class Ask(Lifecycle):
    kind = "ask"
    begin = c.BEGIN_ASK

    @workflow.run
    async def run(self, *given: Any) -> RawValue:
        return await self.live(given)

    async def advance(self) -> None:
        inquiry = self.state.inquiry
        assert inquiry
        if not inquiry.selection:
            await self._select(inquiry)
        elif inquiry.unheard:
            slots = asyncio.Semaphore(self.state.setup.options.max_parallel)
            await asyncio.gather(*(self._hear(inquiry, agent, slots) for agent in inquiry.unheard))
        elif (asked := inquiry.terms.refresh) and not inquiry.refresh:
            self.chronicle.record(RefreshSettled(refresh=asked if asked.refused else await self._refresh(inquiry)))
        elif inquiry.has_findings and not inquiry.synthesis:
            await self._synthesize(inquiry)
        else:
            self.chronicle.record(Concluded(result=(await self.chronicle.perform(c.COMPOSE, inquiry)).value))
            self.chronicle.stop("completed")

    async def _select(self, inquiry: Inquiry) -> None:
        ranking = (await self.chronicle.perform(c.SELECT, inquiry.terms)).selection
        if inquiry.terms.router == "model" and not inquiry.terms.agents:
            task = c.AboutInquiry(inquiry=inquiry, model=self.state.setup.options.model, ranking=ranking)
            if not (error := (await self.adviser.consult(c.CHOOSE, task)).error):
                return
            ranking = ranking.without_model(error)
        self.chronicle.record(Selected(selection=ranking))

    async def _hear(self, inquiry: Inquiry, agent: str, slots: asyncio.Semaphore) -> None:
        task = c.Hear(agent=agent, question=inquiry.terms.question, screen=inquiry.terms.screen)
        async with slots:
            if self.state.paused or self.state.stop:
                return
            self.chronicle.record(SpecialistAsked(agent=agent))
            await asyncio.sleep(0)  # lets the others say so too, and all ride to the journal on the first activity
            try:
                heard = await self.chronicle.perform(c.HEAR, task, summary_of(agent))
            except (Broken, Interrupted) as trouble:
                error = str(trouble) or "the run was cancelled"
                heard = SpecialistHeard(hearing=Hearing(agent=agent, outcome="failed", error=error))
            self.chronicle.record(heard)

    async def _refresh(self, inquiry: Inquiry) -> RefreshReport:
        agents, skipped = due(inquiry.hearings[agent] for agent in inquiry.selected)
        requests = (c.RefreshRequest(agent=agent, store=self.chronicle.run.store) for agent in agents)
        started = dict(zip(agents, await asyncio.gather(*map(start_refresh, requests)), strict=True))
        return RefreshReport(
            started=tuple(agent for agent in agents if started[agent]),
            merged=tuple(agent for agent in agents if not started[agent]),
            skipped=skipped,
        )

    async def _synthesize(self, inquiry: Inquiry) -> None:
        error = "no model is set"
        if inquiry.terms.has_model:
            task = c.AboutInquiry(inquiry=inquiry, model=self.state.setup.options.model)
            error = (await self.adviser.consult(c.SYNTHESIZE, task)).error
        if error:
            self.chronicle.record(Synthesized(synthesis=Synthesis(reason=error)))
