"""The steps of a question that need no model. `jalon.Ask` makes each an activity, and `ask_panel` makes them in one."""

from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from ...core.base.data import Json
from ...core.base.values import Value
from ...core.contracts.specialists import AskRequest, SpecialistInput
from ...core.specialists.answers import Answer, answer_of
from ...core.specialists.findings import FindingSet, askable
from ...core.specialists.state import AskSettings, AskState, Selected, SpecialistHeard
from ..tools.context import ToolContext
from ..tools.threads import in_thread
from .panel import Panel

if TYPE_CHECKING:
    from ..store.findings import FindingStore


def settings_for(panel: Panel, request: AskRequest) -> AskSettings:
    """Raises JalonError for a question that the panel cannot take."""
    question = askable(request.question)
    panel.expect(request.agents)
    return AskSettings(
        **request.model_dump(include={"screen", "agents", "select_only"}),
        question=question,
        max_agents=request.max_agents or panel.settings.max_agents,
        router=panel.settings.router,
        demo=panel.settings.demo,
    )


async def select(panel: Panel, asked: AskSettings) -> Selected:
    ranking = await in_thread(lambda: panel.select(asked.question, asked.screen, asked.agents, asked.max_agents))
    return Selected(selection=ranking)


async def call(
    panel: Panel, task: SpecialistInput, ctx: ToolContext, store: "FindingStore", keep: Callable[[Json], Value]
) -> SpecialistHeard:
    outcome, found = await panel.hear(task.agent, task.question, task.screen, ctx, store)
    return SpecialistHeard(hearing=outcome, harvest=found and keep(found.model_dump(mode="json")).reference())


def findings_of(ask: AskState, loaded: Mapping[str, Json]) -> list[FindingSet]:
    """`loaded` is the data of `ask.harvests`."""
    return [FindingSet.model_validate(loaded[name]) for name in ask.selected if name in loaded]


def compose(run: str, ask: AskState, loaded: Mapping[str, Json]) -> Answer:
    return answer_of(run, ask, findings_of(ask, loaded), datetime.now(UTC))
