"""The activities with which a run waits for others. Temporal's retries do the waiting, so it holds no worker."""

from ..approvals.decisions import Resolve
from ..base.data import Frozen
from ..coordination.doubts import Doubt
from ..runs.calls import Outcome
from .activities import ActivitySpec, Nothing
from .calls import ToolCall, WriteInput

WAITING = "Waiting"
"""The type of the failure with which such an activity asks to be tried again. Its message is the run's notice."""


class AwaitLockInput(Frozen):
    asked: str | None = None
    """The place of the `Doubt` that a person is being asked about. It waits while that stands."""


class AwaitKeyInput(AwaitLockInput):
    write: WriteInput


class Awaited(Frozen):
    """With neither field, the way is free."""

    outcome: Outcome | None = None
    """Of a call that must not be made."""
    doubt: Doubt | None = None


class ResolveDoubtInput(Frozen):
    doubt: Doubt
    decision: Resolve


AWAIT_LOCK = ActivitySpec("jalon.await_lock", AwaitLockInput, Awaited, attempts=0)
AWAIT_KEY = ActivitySpec("jalon.await_key", AwaitKeyInput, Awaited, attempts=0)
AWAIT_SLOT = ActivitySpec("jalon.await_slot", ToolCall, Nothing, attempts=0)
RESOLVE_DOUBT = ActivitySpec("jalon.resolve_doubt", ResolveDoubtInput, Nothing, journalled=True)
