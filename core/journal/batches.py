"""What a run hands to the store: its events in batches, and a line about itself."""

from datetime import datetime
from typing import Literal, TypeAlias

from ..approvals.votes import Standing
from ..base.data import Frozen, JsonObject

RunKind: TypeAlias = Literal["run", "crew", "ask"]
ERASING, ERASED = "erasing", "erased"
"""In the store, the status of a run whose data is gone."""


class Listing(Frozen):
    """A run as `jalon list` shows it."""

    id: str
    kind: RunKind = "run"
    root: str | None = None
    """Set on a child run: the run that owns its gates."""
    thread: str | None = None
    agent: str = ""
    request: str = ""
    """Its first line, cut short."""
    requester: str | None = None
    status: str
    started_at: str
    ended_at: str | None = None
    gates: tuple[str, ...] = ()
    """The kinds of the open gates."""
    waits: tuple[str, ...] = ()
    """What its steps wait for: a sleep, a poll, or an event by name."""
    skipped: bool = False
    """A person left some calls out of an approval."""
    cost: float = 0
    """In US dollars, of its models that have a known price. A child's is added when the child ends."""
    declined: bool = False
    """It failed because a person rejected a step's calls."""

    @property
    def outcome(self) -> str:
        """The status, which alone would not say what people had to do with it."""
        if self.declined:
            return "rejected"
        return "completed with skips" if self.skipped and self.status == "completed" else self.status


class GateListing(Standing):
    """An open gate as the inbox lists it. The run's report has the whole of it."""

    id: str
    run: str
    """The root run, which takes the decision."""
    kind: str
    agent: str = ""
    request: str = ""
    requester: str | None = None
    summary: str = ""
    """Its first write in words, or its question."""
    writes: int = 0
    """How many it is known to have. A very large plan may have more."""
    opened_at: datetime | None = None
    """Set by the store."""
    expires_at: datetime | None = None


class Batch(Frozen):
    """Consecutive events of one run. Batches may overlap, and may be delivered any number of times."""

    listing: Listing
    gates: tuple[GateListing, ...] = ()
    origin: str
    """The run id of the root's first execution, which tells apart two runs that were given one id."""
    generation: int = 0
    """How many times the run has continued as new."""
    start: int
    """How many events of the run come before these."""
    events: tuple[JsonObject, ...]
    """Each has a `type` and an ISO 8601 `at`. A run's first is `started` and its last is `ended`."""
