"""A panel as a read-only tool, for an agent that plans."""

import asyncio
from functools import reduce
from typing import TYPE_CHECKING

from ...core.base.errors import JalonError
from ...core.base.values import Value
from ...core.contracts.specialists import AskRequest, SpecialistInput
from ...core.specialists.answers import Answer
from ...core.specialists.state import AskState, SpecialistHeard
from ..tools.tool import Tool, ToolContext, ToolError, tool
from . import question as steps
from .panel import Panel

if TYPE_CHECKING:
    from ..store.findings import FindingStore


def panel_tool(panel: Panel, store: "FindingStore") -> Tool:
    """It asks no model, so its answer is never a model's words and costs the run no tokens."""

    async def ask_panel(ctx: ToolContext, question: str) -> Answer:
        slots = asyncio.Semaphore(panel.settings.max_parallel)

        async def call(agent: str) -> SpecialistHeard:
            async with slots:
                task = SpecialistInput(agent=agent, question=ask.terms.question)
                return await steps.call(panel, task, ctx, store, Value.of)

        try:
            ask = AskState(terms=steps.settings_for(panel, AskRequest(question=question)))
            ask = ask.after(await steps.select(panel, ask.terms))
        except JalonError as error:
            raise ToolError(str(error)) from error
        ask = reduce(AskState.after, await asyncio.gather(*map(call, ask.unheard)), ask)
        return steps.compose(ctx.run_id, ask, {agent: found.data for agent, found in ask.harvests.items()})

    domains = ", ".join(dict.fromkeys(profile.domain for profile in panel.profiles))
    ask_panel.__doc__ = (
        f"Put a question in plain words to the specialists in: {domains}. `answer` lists their findings."
    )
    return tool(ask_panel, read_only=True)
