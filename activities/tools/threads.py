"""Threads for sync tools.

The standard executors will not do: they have a fixed size, so slow tools would starve asyncio's own work, and
Python joins their threads at exit, so a hung tool would keep a worker from ending.
"""

import asyncio
import contextvars
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, TypeAlias, TypeVar

from ...core.base.work import Lengthy, briefly

T = TypeVar("T")

_IDLE_SECONDS = 30

_Job: TypeAlias = tuple[asyncio.Future[Any], Callable[[], Any]]

_jobs: SimpleQueue[_Job] = SimpleQueue()
_idle: SimpleQueue[None] = SimpleQueue()
"""A token for each waiting thread that no job has been promised to."""


async def in_thread(function: Callable[[], T]) -> T:
    """Calls `function` at once in a daemon thread, with the caller's context variables."""
    future: asyncio.Future[T] = asyncio.get_running_loop().create_future()
    if not _take_idle():
        threading.Thread(target=_serve, name="jalon-tool", daemon=True).start()
    _jobs.put((future, partial(contextvars.copy_context().run, function)))
    return await future


async def computed(function: Callable[[], T]) -> T:
    """Calls `function` here if it proves brief, and otherwise again in a thread. It must be safe to abandon."""
    with suppress(Lengthy):
        return briefly(function)
    return await in_thread(function)


def _take_idle() -> bool:
    try:
        _idle.get_nowait()
    except Empty:
        return False
    return True


def _serve() -> None:
    while True:
        try:
            _run(*_jobs.get(timeout=_IDLE_SECONDS))
        except Empty:
            if _take_idle():
                return


def _run(future: asyncio.Future[T], function: Callable[[], T]) -> None:
    try:
        settle = partial(future.set_result, function())
    except BaseException as error:
        settle = partial(future.set_exception, ordinary(error))
    _idle.put(None)
    with suppress(RuntimeError):  # the loop has closed, so nobody is waiting
        future.get_loop().call_soon_threadsafe(lambda: future.done() or settle())


def ordinary(error: BaseException) -> Exception:
    """`error`, wrapped if asyncio would take it for an order to stop the loop, the task or the coroutine."""
    if isinstance(error, Exception) and not isinstance(error, StopIteration):
        return error
    wrapped = RuntimeError(f"the tool raised {error!r}")
    wrapped.__cause__ = error
    return wrapped
