"""Selecting specialists in this process, as a worker with the same project would."""

import asyncio
from collections.abc import Sequence
from typing import TYPE_CHECKING, TypedDict, Unpack

from ...core.base.errors import JalonError
from ...core.specialists.findings import askable
from ...core.specialists.selection import Selection

if TYPE_CHECKING:
    from ...worker.configuration import Project


class RouteOptions(TypedDict, total=False):
    screen: str | None
    agents: Sequence[str]
    max_agents: int | None
    model: str | None


async def route_here(project: "Project", question: str, **options: Unpack[RouteOptions]) -> Selection:
    panel, agents = project.panel, options.get("agents", ())
    cap = options.get("max_agents") or panel.settings.max_agents
    ranking = await asyncio.to_thread(panel.select, askable(question), options.get("screen"), agents, cap)
    if panel.settings.router != "model" or agents:
        return ranking
    try:
        return ranking.picked(await _named_by_model(project, ranking.question, options), cap)
    except JalonError as error:
        return ranking.without_model(str(error))


async def _named_by_model(project: "Project", question: str, options: RouteOptions) -> list[str]:
    from temporalio.exceptions import ApplicationError

    from ...activities.models.gateway import Models, RejectedReply
    from ...activities.models.prompts import Prompts
    from ...activities.specialists.model_calls import choose

    written, earlier = project.configuration, list[RejectedReply]()
    models = Models(
        written.model, written.models, Prompts().overridden(written.prompts), settings=written.model_settings
    )
    try:
        line = models.line("router", override=options.get("model"))
        await models.load(line.model)
        while len(earlier) < 2:  # one repair
            async with asyncio.timeout(written.model_timeout.total_seconds()):
                reply = await choose(line, question, options.get("screen"), project.panel.profiles, earlier)
            if reply.value is not None:
                return reply.value
            earlier.append(RejectedReply(reply.text, reply.faults))
    except (ApplicationError, TimeoutError) as error:
        raise JalonError(getattr(error, "message", "no reply came in time")) from error
    raise JalonError("; ".join(earlier[-1].faults))
