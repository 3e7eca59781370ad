"""A worker's specialists: choosing among them, and hearing one."""

import threading
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING

from ...core.base.errors import JalonError
from ...core.specialists.calls import SpecialistCall
from ...core.specialists.findings import FindingSet, Question
from ...core.specialists.profiles import Profile
from ...core.specialists.selection import Selection, known_specialist
from ...core.specialists.settings import PanelSettings
from ...core.specialists.stored import StoredFindings, stored_findings
from ..tools.context import ToolContext
from ..tools.threads import in_thread
from .specialist import Outdated, Specialist, is_specialist

if TYPE_CHECKING:
    from ...core.specialists.routing import Router
    from ..store.findings import FindingStore


class Panel:
    def __init__(self, specialists: Iterable[Specialist] = (), settings: PanelSettings | None = None) -> None:
        self.specialists = _by_name(specialists)
        self.settings = settings or PanelSettings()
        self._building = threading.Lock()
        self._router: Router | None = None

    @property
    def profiles(self) -> list[Profile]:
        return [each.profile for each in self.specialists.values()]

    def expect(self, names: Sequence[str] = ()) -> None:
        """Refuses a question that this panel could not take."""
        if not self.specialists:
            raise JalonError("there are no specialists: put @specialist functions in a file named under `tools:`")
        for name in names:
            known_specialist(name, list(self.specialists))

    def select(
        self, question: str, screen: str | None = None, agents: Sequence[str] = (), max_agents: int | None = None
    ) -> Selection:
        """With no language model, whichever router is set. The first call learns the examples, and may be slow."""
        self.expect(agents)
        selection = self._ready_router().route(question, screen, max_agents or self.settings.max_agents)
        return selection.forced(agents) if agents else selection

    async def hear(
        self, agent: str, text: str, screen: str | None, ctx: ToolContext, store: "FindingStore"
    ) -> tuple[SpecialistCall, FindingSet | None]:
        """From the store, however stale, if the specialist has `freshness` and has ever been called."""
        self.expect([agent])
        specialist = self.specialists[agent]
        if not specialist.profile.freshness:
            question = Question(text=text, screen=screen, entities=specialist.profile.entities_in(text))
            hearing, harvest = await specialist.consult(question, ctx)
            await in_thread(partial(store.note, hearing))
            return hearing, harvest
        if not (stored := await in_thread(partial(store.get, agent))):
            return await self.refresh(agent, ctx, store)
        try:
            harvest = await specialist.current(stored, ctx)
        except Outdated as error:
            return SpecialistCall(agent=agent, outcome="outdated", error=str(error), stored=True), None
        return SpecialistCall.of(harvest, datetime.now(UTC)), harvest

    async def refresh(
        self, agent: str, ctx: ToolContext, store: "FindingStore"
    ) -> tuple[SpecialistCall, FindingSet | None]:
        """What is stored is served to everybody, so it is made without anybody's question or context."""
        self.expect([agent])
        if not self.specialists[agent].profile.freshness:
            raise JalonError(f'specialist "{agent}" has no `freshness`, so it stores nothing to refresh')
        nobody = ToolContext(run_id=ctx.run_id, deps=ctx.deps)
        hearing, harvest = await self.specialists[agent].consult(Question(), nobody)
        await in_thread(partial(store.note, hearing, harvest))
        return hearing, harvest

    async def holdings(self, store: "FindingStore | None") -> list[StoredFindings]:
        """Calls no specialist. Those that this panel does not know are shown as they were stored."""
        harvests, calls = (await in_thread(store.all), await in_thread(store.calls)) if store else ({}, {})
        holdings: list[StoredFindings] = []
        for agent in sorted({*self.specialists, *harvests, *calls}):
            harvest, outdated = harvests.get(agent), None
            try:
                harvest = harvest and await self._current(harvest)
            except Outdated as error:
                outdated = str(error)
            holdings.append(stored_findings(agent, harvest, calls.get(agent, ()), datetime.now(UTC), outdated))
        return holdings

    async def _current(self, stored: FindingSet) -> FindingSet:
        if not self.specialists:
            return stored
        if not ((specialist := self.specialists.get(stored.agent)) and specialist.profile.freshness):
            raise Outdated("no specialist of this name stores findings any more")
        return await specialist.current(stored, ToolContext())

    def _ready_router(self) -> "Router":
        from ...core.specialists.routing import Router  # numpy is slow to import, and most workers never need it
        from .embeddings import Embedder

        with self._building:
            if self._router is None:
                embed = Embedder(self.settings.embedding_model) if self.settings.router == "embeddings" else None
                self._router = Router(self.profiles, embed)
            return self._router


def _by_name(specialists: Iterable[object]) -> dict[str, Specialist]:
    named: dict[str, Specialist] = {}
    for each in specialists:
        if not is_specialist(each):
            raise JalonError(f"{getattr(each, '__name__', each)!r} is not a specialist: decorate it with @specialist")
        if named.setdefault(each.name, each) is not each:
            raise JalonError(f'two specialists are named "{each.name}": rename one with @specialist(name="…")')
    return named
