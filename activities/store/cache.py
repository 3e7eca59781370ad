"""Where cached plans are kept."""

import time
from datetime import UTC, datetime, timedelta

from sqlalchemy import Delete, RowMapping, bindparam, func, select

from ...core.plans.cache import CachedPlan, CacheStats
from .database import Database
from .schema import plans

_LOCK = "plans"

_keyed = plans.c.key == bindparam("of_key")

_GET = select(plans).where(_keyed)
_ALL = select(plans).order_by(plans.c.last_used_at.desc(), plans.c.key)
_STATS = select(func.count(), func.sum(plans.c.hits), func.sum(func.length(plans.c.entry)))
_INSERT = plans.insert()
_HIT = plans.update().where(_keyed).values(hits=plans.c.hits + 1)
_REMOVE = plans.delete().where(_keyed)


class Cache:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, key: str) -> CachedPlan | None:
        with self._database.read() as connection:
            row = connection.execute(_GET, {"of_key": key}).mappings().first()
        return self._entry(row) if row else None

    def put(self, entry: CachedPlan) -> None:
        """Replaces any entry under the same key."""
        counters = {"hits": entry.hits, "last_used_at": entry.last_used_at.timestamp()}
        fixed = {name: value for name, value in entry if name not in counters}
        text = self._database.encoding.dump({**fixed, "created_at": entry.created_at.isoformat()})
        with self._database.write(_LOCK) as connection:
            connection.execute(_REMOVE, {"of_key": entry.key})
            connection.execute(_INSERT, {"key": entry.key, "entry": text, **counters})

    def hit(self, key: str) -> None:
        with self._database.write(_LOCK) as connection:
            connection.execute(_HIT, {"of_key": key, "last_used_at": time.time()})

    def remove(self, key: str) -> bool:
        return self._delete(plans.delete().where(plans.c.key == key)) > 0

    def entries(self) -> list[CachedPlan]:
        """The most recently used first."""
        with self._database.read() as connection:
            return [self._entry(row) for row in connection.execute(_ALL).mappings()]

    def stats(self) -> CacheStats:
        with self._database.read() as connection:
            entries, hits, size = connection.execute(_STATS).one()
        return CacheStats(entries=entries, hits=hits or 0, bytes=size or 0)

    def clear(self) -> int:
        return self._delete(plans.delete())

    def evict(self, older_than: timedelta) -> int:
        """Removes the entries that have not been used for that long, and counts them."""
        return self._delete(plans.delete().where(plans.c.last_used_at <= time.time() - older_than.total_seconds()))

    def _delete(self, statement: Delete) -> int:
        with self._database.write(_LOCK) as connection:
            return connection.execute(statement).rowcount

    def _entry(self, row: RowMapping) -> CachedPlan:
        last_used_at = datetime.fromtimestamp(row["last_used_at"], UTC)
        return CachedPlan(**self._database.encoding.load(row["entry"]), hits=row["hits"], last_used_at=last_used_at)
