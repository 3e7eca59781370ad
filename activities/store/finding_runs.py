"""Finding the runs to erase, each with its children and retries."""

import time
from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import NamedTuple

from sqlalchemy import ColumnElement, func, select

from ...core.base.data import JsonObject
from ...core.base.errors import JalonError
from ...core.journal.batches import ERASED, ERASING
from ...core.retries.links import retry_id
from .database import Database
from .entries import event_in
from .schema import entries, runs

_PAGE = 200
_is_live_root = runs.c.root.is_(None) & runs.c.status.not_in((ERASING, ERASED))
_last_known = func.coalesce(runs.c.ended_at, runs.c.started_at)
"""A terminated run's journal has no end."""


class Family(NamedTuple):
    runs: list[str]
    """A run, then those that are found through it."""
    latest: float
    """When the last of them ended, in seconds since the epoch."""


class RunFinder:
    def __init__(self, database: Database) -> None:
        self._database = database

    def by_id(self, ids: Sequence[str]) -> list[Family]:
        for run in ids:
            with self._database.read() as connection:
                row = connection.execute(select(runs.c.root).where(runs.c.id == run)).first()
            if row is None:
                raise JalonError(f'the store has no run "{run}": `jalon list` shows those that it has')
            if row.root:
                raise JalonError(f'run "{run}" is a child, whose data its root has too: erase "{row.root}"')
        return self._families(ids)

    def by_subject(self, subject: str) -> list[Family]:
        """It reads the first event of every run, so that no index holds a subject outside the codec."""
        starts = self._starts(_is_live_root)
        return self._families([run for run, started in starts if _subject_of(started) == subject])

    def by_thread(self, thread: str) -> list[Family]:
        return self._families(self._roots(runs.c.thread == thread))

    def by_age(self, age: timedelta) -> list[Family]:
        before = time.time() - age.total_seconds()
        return [family for family in self._families(self._roots(_last_known <= before)) if family.latest <= before]

    def _roots(self, condition: ColumnElement[bool]) -> list[str]:
        with self._database.read() as connection:
            query = select(runs.c.id).where(_is_live_root, condition).order_by(runs.c.started_at, runs.c.id)
            return list(connection.scalars(query))

    def _families(self, roots: Sequence[str]) -> list[Family]:
        families: list[Family] = []
        for first in roots:
            members: dict[str, float] = {}
            root: str | None = first
            while root:
                tree = select(runs.c.id, _last_known).where((runs.c.id == root) | (runs.c.root == root))
                with self._database.read() as connection:
                    members.update(
                        (row[0], row[1]) for row in connection.execute(tree.order_by(runs.c.root.is_not(None)))
                    )
                root = self._retry_of(root)
            families.append(Family([*members], max(members.values())))
        return families

    def _retry_of(self, run: str) -> str | None:
        """Any run may have been given the id that a retry would have."""
        starts = self._starts(runs.c.id == retry_id(run))
        return next((retry for retry, started in starts if started.get("retry")), None)

    def _starts(self, condition: ColumnElement[bool]) -> Iterator[tuple[str, JsonObject]]:
        """The first event of each run, unless it is erased."""
        after = ""
        while True:
            page = select(runs.c.id).where(condition, runs.c.id > after).order_by(runs.c.id).limit(_PAGE)
            with self._database.read() as connection:
                if not (ids := connection.scalars(page).all()):
                    return
                first = entries.c.run.in_(ids) & (entries.c.position == 0) & (entries.c.event != "")
                rows = connection.execute(select(entries.c.run, entries.c.event).where(first)).all()
            for row, text in zip(rows, self._database.encoding.decode_texts(row.event for row in rows), strict=True):
                try:
                    yield row.run, event_in(text)
                except ValueError:
                    raise JalonError(f'the journal of run "{row.run}" is damaged: see `jalon audit verify`') from None
            after = ids[-1]


def _subject_of(started: JsonObject) -> str | None:
    return started.get("setup", {}).get("options", {}).get("subject")
