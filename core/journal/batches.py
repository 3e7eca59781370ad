"""What a run hands to the store: its events in batches, and a line about itself."""

from typing import Literal, TypeAlias

from ..base.data import Frozen, JsonObject

RunKind: TypeAlias = Literal["run", "crew", "ask"]


class Listing(Frozen):
    """A run as `jalon list` shows it."""

    id: str
    kind: RunKind = "run"
    root: str | None = None
    """Set on a child run: the run that owns its gates."""
    agent: str = ""
    request: str = ""
    """Its first line, cut short."""
    status: str
    started_at: str
    ended_at: str | None = None
    gates: tuple[str, ...] = ()
    """The kinds of the open gates."""


class Batch(Frozen):
    """Consecutive events of one run. Batches may overlap, and may be delivered any number of times."""

    listing: Listing
    origin: str
    """The run id of the root's first execution, which tells apart two runs that were given one id."""
    generation: int = 0
    """How many times the run has continued as new."""
    start: int
    """How many events of the run come before these."""
    events: tuple[JsonObject, ...]
    """Each has a `type` and an ISO 8601 `at`. A run's first is `started` and its last is `ended`."""
