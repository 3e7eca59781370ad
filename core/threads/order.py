"""Which runs of a thread wait for each other, and when one gives way to a newer message."""

from collections.abc import Collection

from ..base.data import digest_of
from ..contracts.workflows import Request, RunRequest
from ..coordination.keys import lock_digest
from ..runs.state import RunState

NEW_MESSAGE = "jalon.new_message"
"""The signal with which a run that waits asks the one before it to give way. It is sent again at each look."""
WITHDRAWN = "a newer message in its thread took its place, so its gate was withdrawn"


def queue_of(thread: str) -> str:
    """A thread has a queue as a lock has. No lock's name gives this digest."""
    return digest_of("thread", thread)


def first_queue(request: Request) -> str | None:
    """A message that held its lock while it waited for its turn could keep the run before it from ever ending."""
    if isinstance(request, RunRequest) and request.thread and not (request.call or request.outside):
        return queue_of(request.thread)
    return request.options.lock and lock_digest(request.options.lock)


def is_message(state: RunState) -> bool:
    """An outside agent keeps its own conversation, so its calls neither wait nor remember."""
    return state.started.thread is not None and not state.setup.outside


def awaits_turn(state: RunState) -> bool:
    return is_message(state) and state.thread is None


def can_be_withdrawn(gates: Collection[str]) -> bool:
    """Of the kinds of a run's open gates. The next run must not plan while nobody knows whether a write happened."""
    return bool(gates) and "unknown_write" not in gates


def gives_way(state: RunState) -> bool:
    return is_message(state) and can_be_withdrawn([gate.kind for gate in state.gates.values()])
