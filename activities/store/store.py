"""The store's front door."""

from pathlib import Path

from .admission import Admission
from .cache import Cache
from .claims import Claims, WriteClaim
from .counted_calls import CountedCalls
from .database import PostgreSQL, SQLite
from .drafts import Drafts
from .erasure import Erasure
from .errors import RunIdTaken, StoreUnavailable, Superseded
from .finding_runs import RunFinder
from .findings import FindingStore
from .gates import OpenGates
from .journal import Journal
from .keys import Keys
from .location import describe, locate
from .locks import Locks
from .once_keys import OnceKeys
from .slots import Slots
from .thread_writes import ThreadWrites
from .values import Pruned, Values

__all__ = ["Pruned", "RunIdTaken", "Store", "StoreUnavailable", "Superseded", "WriteClaim"]


class Store:
    """What outlives Temporal's history. Every call blocks, and is safe from any thread or process."""

    def __init__(self, url: str | None, home: Path, signing_key: Path | None = None) -> None:
        location = locate((url or "").strip() or str(home / "jalon.db"))
        self._database = SQLite(location) if location.drivername == "sqlite" else PostgreSQL(location)
        self.keys = Keys(home / "keys", signing_key)
        self.values = Values(self._database)
        self.journal = Journal(self._database, self.keys)
        self.gates = OpenGates(self._database)
        self.drafts = Drafts(self._database, self.values)
        self.claims = Claims(self._database)
        self.counted_calls = CountedCalls(self._database)
        self.thread_writes = ThreadWrites(self._database)
        self.locks = Locks(self._database, self.claims)
        self.once_keys = OnceKeys(self._database)
        self.slots = Slots(self._database)
        self.admission = Admission(self._database, self.claims, self.locks, self.once_keys, self.slots)
        self.finder = RunFinder(self._database)
        self.erasure = Erasure(self._database, self.keys)
        self.cache = Cache(self._database)
        self.findings = FindingStore(self._database)

    def open(self) -> None:
        """Connects and migrates. First use does the same."""
        self._database.open()

    def exists(self) -> bool:
        """False for an SQLite file that is not there, which any other call would create."""
        return self._database.exists()

    @property
    def id(self) -> str:
        """Random, and made with the database. Reading it opens the store."""
        return self._database.id

    def describe(self) -> str:
        """Where the store is, without its password."""
        return describe(self._database.url)

    def close(self) -> None:
        self._database.close()
