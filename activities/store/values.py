"""Values by digest, each kept for as long as a run holds it."""

import time
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import timedelta

from sqlalchemy import bindparam, exists, func, select

from ...core.base.data import Frozen
from ...core.base.limits import INLINE_BYTES
from .database import Database
from .encoding import Encoding
from .schema import holds, runs, values

VALUES_LOCK = " values"
"""Puts share it. Pruning and erasure take it alone, or a put could count on a value that is being deleted.

A put may go on to take a run's lock, so this is a name that no run can have.
"""

_root = runs.alias("owner")
_ENDED = (
    select(runs.c.id)
    .join(_root, _root.c.id == func.coalesce(runs.c.root, runs.c.id))
    .where(runs.c.ended_at <= bindparam("before"), _root.c.ended_at <= bindparam("before"))
)
_named = values.c.digest.in_(bindparam("digests", expanding=True))
_unheld = (values.c.size > INLINE_BYTES) & ~exists().where(holds.c.digest == values.c.digest)

_GET = select(values.c.digest, values.c.data).where(_named)
_large = exists().where(values.c.digest == holds.c.digest, values.c.size > INLINE_BYTES)
_RELEASE = holds.delete().where(holds.c.run.in_(_ENDED), _large).returning(holds.c.run)
_UNHELD = select(values.c.digest).where(_unheld)
_FREE = values.delete().where(_named, _unheld).returning(values.c.size)


class Pruned(Frozen):
    runs: int
    """Those that let go of a large value."""
    values: int
    bytes: int
    undo_records: int = 0
    """Of the file tools."""


class Values:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._put, self._hold = database.insert_new(values), database.insert_new(holds)

    @property
    def encoding(self) -> Encoding:
        """Of the whole store."""
        return self._database.encoding

    @encoding.setter
    def encoding(self, encoding: Encoding) -> None:
        self._database.encoding = encoding

    def put(self, run: str, blobs: Mapping[str, bytes]) -> None:
        with self.putting(run, blobs):
            pass

    @contextmanager
    def putting(self, run: str, blobs: Mapping[str, bytes]) -> Generator[None]:
        """The values, and all that this thread changes in the store meanwhile, are one transaction."""
        ordered = sorted(blobs.items())  # so that two puts cannot each wait for the other's row
        held = [{"digest": digest, "run": run} for digest, _ in ordered]
        encoded = self.encoding.encode(blobs) if blobs else blobs
        rows = [{"digest": digest, "size": len(data), "data": encoded[digest]} for digest, data in ordered]
        with self._database.write(VALUES_LOCK, shared=True) as connection:
            if rows:
                connection.execute(self._put, rows)
                connection.execute(self._hold, held)
            yield

    def get(self, digests: Iterable[str]) -> dict[str, bytes]:
        """Leaves out those that are missing."""
        found: dict[str, bytes] = {}
        for chunk in chunks(list(set(digests)), 500):
            with self._database.read() as connection:
                found.update((row.digest, row.data) for row in connection.execute(_GET, {"digests": chunk}))
        return self.encoding.decode(found)

    def is_done_with(self, older_than: timedelta) -> Callable[[str | None, float], bool]:
        """Whether pruning may free something of a run's. Of no known run, it must be older than all that it spares."""
        before = {"before": time.time() - older_than.total_seconds()}
        with self._database.read() as connection:
            ended = set(connection.scalars(_ENDED, before))
            spared = connection.scalar(select(func.min(runs.c.started_at)).where(runs.c.id.not_in(_ENDED)), before)
        limit = min(before["before"], before["before"] if spared is None else spared)
        return lambda run, made_at: run in ended if run else made_at < limit

    def prune(self, older_than: timedelta) -> Pruned:
        """Frees the large values that only runs which ended before then have put."""
        with self._database.write(VALUES_LOCK) as connection:
            released = set(connection.scalars(_RELEASE, {"before": time.time() - older_than.total_seconds()}))
        with self._database.read() as connection:
            unheld = connection.scalars(_UNHELD).all()
        sizes: list[int] = []
        for chunk in chunks(unheld, 50):  # in short transactions, as live runs wait for each
            with self._database.write(VALUES_LOCK) as connection:
                sizes += connection.scalars(_FREE, {"digests": chunk})
        self._database.reclaim()
        return Pruned(runs=len(released), values=len(sizes), bytes=sum(sizes))


def chunks(names: Sequence[str], size: int) -> Iterator[Sequence[str]]:
    return (names[start : start + size] for start in range(0, len(names), size))
