"""Runs as the store has them, which needs neither a worker nor Temporal."""

import json
from typing import TYPE_CHECKING

from ...activities.store.errors import RunErased
from ...core.base.data import Json
from ...core.base.errors import JalonError, did_you_mean
from ...core.base.values import Value
from ...core.journal.batches import ERASED, Listing
from ...core.kinds import AnyRunState, read_event
from ...core.reports.report import Report, report_of

if TYPE_CHECKING:
    from ...activities.store.store import Store


class UnknownRun(JalonError):
    def __init__(self, run: str, known: list[str] | None = None) -> None:
        super().__init__(f'there is no run "{run}"{did_you_mean(run, known or ()) or ": `jalon list` shows the runs"}')


class JournalFollower:
    """One run's state, folded from its journal as that grows."""

    def __init__(self, store: "Store", run: str) -> None:
        self._store = store
        self.state = AnyRunState(run)
        self.progress: tuple[int, int] = (0, 0)
        """How many resets and events have been read."""
        self._data: dict[str, Json] = {}

    def refresh(self) -> bool:
        """Whether the store has the run."""
        run = self.state.id
        if not self._store.exists() or (latest := self._store.journal.progress(run)) is None:
            return False
        if not latest[1] and (listing := self._store.journal.listing(run)) and listing.status == ERASED:
            raise RunErased(run)
        if latest[0] != self.progress[0]:
            self.state, self.progress = AnyRunState(run), (latest[0], 0)
        if latest != self.progress:
            events = self._store.journal.events(run, self.progress[1])
            if (now := self._store.journal.progress(run)) and now[0] != latest[0]:
                return self.refresh()
            for event in events:
                self.state.apply(read_event(event))
            self.progress = latest[0], self.progress[1] + len(events)
        return True

    def report(self) -> Report:
        missing: set[str] = set()

        def read(value: Value) -> Json:
            if value.inline or value.digest in self._data:
                return value.data if value.inline else self._data[value.digest]
            missing.add(value.digest)
            return value.placeholder()

        report = report_of(self.state, read)
        if not missing:
            return report
        self._data |= {digest: json.loads(blob) for digest, blob in self._store.values.get(missing).items()}
        missing.clear()
        return report_of(self.state, read).model_copy(update={"partial": bool(missing)})


class Records:
    def __init__(self, store: "Store") -> None:
        self._store = store

    def report(self, run: str) -> Report:
        follower = JournalFollower(self._store, run)
        if not follower.refresh():
            raise UnknownRun(run, [listing.id for listing in self.list(limit=200)])
        return follower.report()

    def list(self, status: str | None = None, limit: int | None = 50) -> list[Listing]:
        return self._store.journal.listings(status=status, limit=limit) if self._store.exists() else []
