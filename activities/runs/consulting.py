"""Serving a consultation: one request to a model, within what the run has left."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, TypeAlias, TypeVar

from ...core.budget import Usage
from ...core.contracts.advice import Advice, Consultation, Try
from ...core.data import clip
from ..job import Job
from ..models.gateway import Attempt, Line, OutOfTokens, Reply

T = TypeVar("T")
Question: TypeAlias = Callable[[Line, Sequence[Attempt]], Awaitable[Reply[T]]]

_REPLY_CHARACTERS = 8_000
_FAULTS = 20


async def consult(
    job: Job, task: Consultation, role: str, model: str | None, ask: Question[T], read: Callable[[Any], Advice]
) -> Advice:
    """`read` makes advice of a usable reply. A JalonError that it raises is a fault of the reply."""
    line = job.site.models.line(role, override=model, tokens_left=task.allowed.tokens)
    if task.allowed.seconds <= 0:
        return Advice(exhausted="wall_time")
    await job.site.models.load(line.model)  # importing the library is not the run's work
    began, limit = time.monotonic(), asyncio.timeout(task.allowed.seconds)
    try:
        async with limit:
            reply = (await ask(line, [Attempt(each.text, each.faults) for each in task.earlier])).read(read)
    except OutOfTokens:
        return Advice(exhausted="tokens")
    except TimeoutError:
        if not limit.expired():
            raise
        usage = Usage(role=role, model=model or "", seconds=time.monotonic() - began)
        return Advice(tries=(Try(usage=usage),), exhausted="wall_time")
    if reply.value is None:
        faults = tuple(map(clip, reply.faults[:_FAULTS]))
        return Advice(tries=(Try(usage=reply.usage, faults=faults, text=clip(reply.text, _REPLY_CHARACTERS)),))
    return reply.value.model_copy(update={"tries": (Try(usage=reply.usage),)})
