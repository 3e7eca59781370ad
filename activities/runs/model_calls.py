"""One request to a model, within what the run has left."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeAlias, TypeVar

from ...core.base.budget import Usage
from ...core.base.data import clip
from ...core.base.errors import JalonError
from ...core.base.values import Value
from ...core.contracts.model_calls import ModelCallInput, ModelCallResult, ModelTry
from ...core.runs.exchanges import stored_form
from ..models.conversation import ReplySoFar
from ..models.gateway import ModelClient, ModelReply, OutOfMoney, OutOfTokens, RejectedReply
from ..runtime.context import ActivityContext

T = TypeVar("T")
ModelQuery: TypeAlias = Callable[[ModelClient, Sequence[RejectedReply]], Awaitable[ModelReply[T]]]

_REPLY_CHARACTERS = 8_000
_FAULTS = 20


async def call_model(
    context: ActivityContext,
    task: ModelCallInput,
    role: str,
    model: str | None,
    ask: ModelQuery[T],
    read: Callable[[Any], ModelCallResult],
    so_far: ReplySoFar | None = None,
) -> ModelCallResult:
    """`read` makes a result of a usable reply. A JalonError that it raises is a fault of the reply."""
    allowed = task.allowed
    client = context.resources.models.line(role, override=model, tokens_left=allowed.tokens, cost_left=allowed.cost)
    client = replace(client, so_far=so_far)
    if allowed.seconds <= 0:
        return ModelCallResult(exhausted="wall_time")
    await context.resources.models.load(client.model)  # importing the library is not the run's work
    began, limit = time.monotonic(), asyncio.timeout(allowed.seconds)
    try:
        async with limit:
            reply = (await ask(client, [RejectedReply(each.text, each.faults) for each in task.earlier])).read(read)
    except OutOfTokens:
        return ModelCallResult(exhausted="tokens")
    except OutOfMoney:
        return ModelCallResult(exhausted="cost")
    except TimeoutError:
        if not limit.expired():
            raise
        usage = Usage(role=role, model=model or "", seconds=time.monotonic() - began)
        return ModelCallResult(tries=(ModelTry(usage=usage, exchange=_kept(context, client)),), exhausted="wall_time")
    tried = ModelTry(usage=reply.usage, exchange=_kept(context, client))
    if reply.value is None:
        faults = tuple(map(clip, reply.faults[:_FAULTS]))
        failed = tried.model_copy(update={"faults": faults, "text": clip(reply.text, _REPLY_CHARACTERS)})
        return ModelCallResult(tries=(failed,), error=faults[0] if reply.refused else None)
    return reply.value.model_copy(update={"tries": (tried,)})


def _kept(context: ActivityContext, client: ModelClient) -> Value | None:
    if client.models.keep_prompts and (exchange := client.latest.exchange()):
        with suppress(JalonError):  # too large or too deep for a value, which is no reason to lose the reply
            return stored_form(exchange, context.keep)
    return None
