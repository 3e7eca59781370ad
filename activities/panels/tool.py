"""A panel as a read-only tool, for an agent that plans."""

import asyncio
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from ...core.errors import JalonError
from ...core.panels.answers import Answer, answer_of
from ...core.panels.findings import Harvest, askable
from ...core.panels.hearings import Hearing
from ...core.panels.inquiry import Inquiry, Terms
from ..tools.tool import Tool, ToolContext, ToolError, tool
from .panel import Panel

if TYPE_CHECKING:
    from ..store.findings import Findings

_AT_ONCE = 10


def panel_tool(panel: Panel, store: "Findings") -> Tool:
    """It asks no model, so its answer is never a model's words and costs the run no tokens."""

    async def ask_panel(ctx: ToolContext, question: str) -> Answer:
        slots = asyncio.Semaphore(_AT_ONCE)

        async def hear(agent: str) -> tuple[Hearing, Harvest | None]:
            async with slots:
                return await panel.hear(agent, question, None, ctx, store)

        try:
            selection = await asyncio.to_thread(panel.select, askable(question))
        except JalonError as error:
            raise ToolError(str(error)) from error
        heard = await asyncio.gather(*map(hear, selection.selected))
        inquiry = Inquiry(
            terms=Terms(question=selection.question, demo=panel.settings.demo),
            selection=selection,
            hearings={hearing.agent: hearing for hearing, _ in heard},
        )
        return answer_of(ctx.run_id, inquiry, [harvest for _, harvest in heard if harvest], datetime.now(UTC))

    domains = ", ".join(dict.fromkeys(profile.domain for profile in panel.profiles))
    ask_panel.__doc__ = (
        f"Put a question in plain words to the specialists in: {domains}. `answer` lists their findings."
    )
    return tool(ask_panel, read_only=True)
