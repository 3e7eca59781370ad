"""Threads for sync tools.

The standard executors will not do: they have a fixed size, so slow tools would starve asyncio's own work, and
Python joins their threads at exit, so a hung tool would keep a worker from ending.
"""

import asyncio
import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import Future
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")

_IDLE_SECONDS = 30

_jobs: SimpleQueue[tuple[Future[Any], Callable[[], Any]]] = SimpleQueue()
_idle = threading.Semaphore(0)
"""Counts the waiting threads that no job has been promised to."""


async def in_thread(function: Callable[[], T]) -> T:
    """Calls `function` at once in a daemon thread, with the caller's context variables."""
    context = contextvars.copy_context()
    future: Future[T] = Future()
    if not _idle.acquire(blocking=False):
        threading.Thread(target=_serve, name="jalon-tool", daemon=True).start()
    _jobs.put((future, lambda: context.run(function)))
    return await asyncio.wrap_future(future)


def _serve() -> None:
    while True:
        try:
            _run(*_jobs.get(timeout=_IDLE_SECONDS))
        except Empty:
            if _idle.acquire(blocking=False):
                return
        else:
            _idle.release()


def _run(future: Future[T], function: Callable[[], T]) -> None:
    if not future.set_running_or_notify_cancel():
        return
    try:
        future.set_result(function())
    except BaseException as error:
        future.set_exception(ordinary(error))


def ordinary(error: BaseException) -> Exception:
    """`error`, wrapped if asyncio would take it for an order to stop the loop, the task or the coroutine."""
    if isinstance(error, Exception) and not isinstance(error, StopIteration):
        return error
    wrapped = RuntimeError(f"the tool raised {error!r}")
    wrapped.__cause__ = error
    return wrapped
