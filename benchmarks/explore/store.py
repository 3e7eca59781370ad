"""The real store, on SQLite, put back to any of its earlier contents for each transaction."""

import json
import re
import sqlite3
from contextlib import closing
from operator import attrgetter
from typing import Any, TypeAlias

from pydantic_core import to_jsonable_python

from benchmarks.explore.steps import Answer, Failure, StoreCall, Transaction
from jalon.activities.store import schema
from jalon.activities.store.admission import Needs
from jalon.activities.store.store import Store, Superseded
from jalon.core.base.errors import JalonError
from jalon.core.journal.batches import Batch

Contents: TypeAlias = int
"""The number of what the store held at some point. An empty store is 0."""

_TABLES = (schema.claims.name, schema.runs.name, schema.superseded.name, schema.once_keys.name, schema.locks.name)
_BEAT = re.compile(r'"beat_at": [\d.]+')
_FORGET_CLOCKS = f"""
    UPDATE {schema.claims.name} SET beat_at = 0;
    UPDATE {schema.runs.name} SET hash = '', signature = '';
    DELETE FROM {schema.entries.name};
"""
"""Or no two states would be equal. It also makes every attempt look silent, which is the worst case."""


class RewindingStore:
    def __init__(self, store: Store, file: str) -> None:
        store.open()
        self._store = store
        self._file = file
        self._rows: list[tuple[tuple[Any, ...], ...]] = [tuple(() for _ in _TABLES)]
        self._numbers = {self._rows[0]: 0}
        self._known: dict[tuple[Contents, Transaction], tuple[Contents, Answer]] = {}

    @property
    def transactions(self) -> int:
        """How many have really been run. Each is run once on each contents."""
        return len(self._known)

    def run(self, before: Contents, transaction: Transaction) -> tuple[Contents, Answer]:
        if not (known := self._known.get((before, transaction))):
            with closing(sqlite3.connect(self._file)) as connection:
                connection.execute("PRAGMA synchronous=OFF")
                self._restore(connection, before)
                answer = self._answer(transaction)
                known = self._known[before, transaction] = self._contents(connection), answer
        return known

    def _answer(self, transaction: Transaction) -> Answer:
        try:
            with self._store.values.putting("", {}):
                *_, last = map(self._call, transaction.calls)
        except Superseded:
            return Failure("superseded")
        except JalonError:
            return Failure("error")
        return _BEAT.sub('"beat_at": 0', json.dumps(to_jsonable_python(last)))

    def _call(self, call: StoreCall) -> Any:
        args, kwargs = json.loads(call.arguments)
        if call.method == "journal.append":
            args[0] = Batch.model_validate(args[0])
        elif call.method == "admission.claim":
            args[1] = Needs.model_validate(args[1])
        return attrgetter(call.method)(self._store)(*args, **kwargs)

    def _restore(self, connection: sqlite3.Connection, contents: Contents) -> None:
        with connection:
            for table, rows in zip(_TABLES, self._rows[contents], strict=True):
                connection.execute(f"DELETE FROM {table}")
                for row in rows:
                    connection.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", row)

    def _contents(self, connection: sqlite3.Connection) -> Contents:
        connection.executescript(_FORGET_CLOCKS)
        rows = tuple(tuple(connection.execute(f"SELECT * FROM {table} ORDER BY 1, 2")) for table in _TABLES)
        if rows not in self._numbers:
            self._numbers[rows] = len(self._rows)
            self._rows.append(rows)
        return self._numbers[rows]
