"""Putting an answer in the store while a model writes it."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from contextlib import asynccontextmanager, suppress
from uuid import uuid4

from pydantic_core import from_json

from ...core.reports.updates import Draft
from ...core.runs.state import RunState
from ..models.conversation import ReplySoFar
from ..runtime.context import ActivityContext, blocking
from ..store.errors import StoreUnavailable

_SECONDS_APART = 0.1


def answer_field(reply: str) -> str:
    """Of an unfinished turn under `tool_calling: schema`."""
    with suppress(ValueError):
        match from_json(reply, allow_partial="trailing-strings"):
            case {"answer": str(answer), **others} if not others.get("calls"):
                return answer
            case _:
                pass
    return ""


@asynccontextmanager
async def drafting(
    context: ActivityContext, state: RunState, answer_in: Callable[[str], str] = str
) -> AsyncGenerator[ReplySoFar | None]:
    """Yields None if the run does not stream. Nobody reads the words of a child run."""
    if state.started.root or not state.setup.options.stream:
        yield None
        return
    drafts, run, request, reply = context.store.drafts, state.id, uuid4().hex, ReplySoFar()
    finished = asyncio.Event()

    async def keep_saved() -> None:
        saved, last = "", False
        while not last:
            with suppress(TimeoutError):
                await asyncio.wait_for(finished.wait(), _SECONDS_APART)
            last = finished.is_set()
            if (text := answer_in(reply.text()).strip()) != saved:
                with suppress(StoreUnavailable):  # a reader gets the whole answer at the end all the same
                    await blocking(drafts.write, run, Draft(request=request, text=text))
                    saved = text

    await blocking(drafts.begin, run, request)
    saving = asyncio.create_task(keep_saved())
    try:
        yield reply
    except BaseException:
        saving.cancel()
        with suppress(StoreUnavailable):
            await blocking(drafts.withdraw, run, request)
        raise
    finished.set()
    await saving
