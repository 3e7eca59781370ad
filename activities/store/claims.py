"""Claims on writes: which attempt may call the tool, and what came of it."""

import time
from typing import Literal, TypeAlias

from sqlalchemy import Connection, RowMapping, bindparam, exists, func, select

from ...core.base.data import Frozen, JsonObject
from ...core.base.errors import JalonError
from ...core.contracts.calls import undo_key
from .database import Database
from .once_keys import claim_done
from .schema import claims, runs

State: TypeAlias = Literal["running", "revoked", "ended", "done", "failed"]

_NEVER_CLAIMED = ""
"""The fingerprint of a key that was revoked before any attempt claimed it."""

_keyed = claims.c.key == bindparam("of_key")
# An attempt knows only the key that it claimed, so what it reports must reach every row that stands for its write.
_reported = (claims.c.key == bindparam("first_key")) | (claims.c.adopted_from == bindparam("first_key"))
_of_attempt = claims.c.attempt == bindparam("of_attempt")
_of_run = claims.c.run == bindparam("of_run")

_GET = select(claims).where(_keyed)
# A run may take up a key of another, whose lock it does not hold.
_GET_TO_CHANGE = _GET.with_for_update()
_in_tree = (
    select(runs.c.id).where(runs.c.root == bindparam("of_run")).union(select(bindparam("of_run", type_=runs.c.id.type)))
)
_NOT_DONE = select(claims).where(claims.c.run.in_(_in_tree), claims.c.state != "done").order_by(claims.c.key)
_root, _undo = runs.alias("root"), claims.alias("undo")
_undo_key = func.coalesce(claims.c.adopted_from, claims.c.key) + undo_key("")
_undone = exists().where(_undo.c.key == _undo_key, _undo.c.state == "done")
_UNDONE = select(claims.c.fingerprint).where(_of_run, claims.c.state == "done", _undone)
_MADE_IN_THREAD = (
    select(claims.c.fingerprint)
    .join(runs, runs.c.id == claims.c.run)
    .join(_root, (_root.c.id == runs.c.id) | (_root.c.id == runs.c.root))
    .where(_root.c.thread == bindparam("of_thread"), _root.c.id != bindparam("of_run"), claims.c.state == "done")
    .where(~_undone)
)
_LINEAGE = select(claims.c.run, claims.c.adopted_from).where(_keyed)
_OLDEST_ORPHAN = (
    select(claims)
    .where(_of_run, claims.c.orphaned, claims.c.fingerprint == bindparam("of_fingerprint"))
    .where(claims.c.state.in_(["done", "running", "ended"]))
    .order_by(claims.c.position, claims.c.key)
    .limit(1)
)
_INSERT = claims.insert()
_UPDATE = claims.update().where(_keyed)
_BEAT = claims.update().where(_reported, _of_attempt, claims.c.state == "running")
_RECORD_ANY = claims.update().where(_reported, claims.c.state != "done").returning(claims)
_RECORD_OWN = _RECORD_ANY.where(_of_attempt)
_ORPHAN = claims.update().where(_of_run, claims.c.position > bindparam("to")).values(orphaned=True)


class WriteClaim(Frozen):
    key: str
    run: str
    fingerprint: str
    """A digest of the tool and its arguments."""
    attempt: int
    state: State
    owner: str
    beat_at: float
    """In seconds since the epoch, by the owner's clock."""
    outcome: JsonObject | None = None
    adopted_from: str | None = None
    """The key that the tool was first given, if a reset has since moved the write to this one."""
    orphaned: bool = False
    """A reset has made its run forget it."""

    def gives_way(self, attempt: int) -> bool:
        return self.attempt < attempt and self.state != "done"


class Claims:
    """Every change is a compare-and-set, made under the lock of the claim's run."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def claim(
        self, key: str, *, run: str, attempt: int, fingerprint: str, owner: str, position: int
    ) -> WriteClaim | None:
        """None if this attempt now holds the key; otherwise the claim that stands in its way."""
        placed = {"position": position, "orphaned": False}
        with self._database.write(run) as connection:
            row = _row(connection, key)
            if row and not (standing := self._claim(row)).gives_way(attempt):
                # A different call under the same key leaves the orphan for the call that it really was.
                if row["orphaned"] and row["fingerprint"] == fingerprint:
                    connection.execute(_UPDATE, {"of_key": key, **placed})
                return standing
            fresh = row is None or row["fingerprint"] == _NEVER_CLAIMED
            if fresh and (orphan := _take_orphan(connection, run, fingerprint)):
                source = orphan["adopted_from"] or orphan["key"]
                copy = {**orphan, **placed, "key": key, "adopted_from": source}
                _save(connection, row, copy)
                return self._claim(copy)
            held = {"fingerprint": fingerprint, "state": "running", "owner": owner, **placed}
            _save(connection, row, _attempt(key, run, attempt) | held)
            return None

    def revoke(self, key: str, *, run: str, attempt: int) -> WriteClaim:
        """Bars the attempt from starting, unless it has. Returns the claim as it now stands."""
        with self._database.write(run) as connection:
            row = _row(connection, key)
            if row and not (standing := self._claim(row)).gives_way(attempt):
                return standing
            before = row or {"fingerprint": _NEVER_CLAIMED, "orphaned": False}
            revoked = {**before, **_attempt(key, run, attempt), "state": "revoked", "owner": ""}
            _save(connection, row, revoked)
            return self._claim(revoked)

    def beat(self, key: str, attempt: int) -> None:
        run, first_key = self._lineage(key)
        with self._database.write(run) as connection:
            connection.execute(_BEAT, {"first_key": first_key, "of_attempt": attempt, "beat_at": time.time()})

    def record(
        self, key: str, attempt: int, state: Literal["done", "failed", "ended"], outcome: JsonObject | None = None
    ) -> WriteClaim:
        """The first "done" stands, from whichever attempt. Other states count only from the current attempt."""
        run, first_key = self._lineage(key)
        change = {
            "first_key": first_key,
            "state": state,
            "outcome": None if outcome is None else self._database.encoding.dump(outcome),
        }
        with self._database.write(run) as connection:
            if state == "done":
                changed = connection.execute(_RECORD_ANY, change)
            else:
                changed = connection.execute(_RECORD_OWN, {**change, "of_attempt": attempt})
            rows = {row["key"]: row for row in changed.mappings().all()}
            for row in rows.values() if state == "done" else ():
                claim_done(connection, row, outcome or {})
            return self._claim(rows.get(key) or connection.execute(_GET, {"of_key": key}).mappings().one())

    def get(self, key: str) -> WriteClaim | None:
        with self._database.read() as connection:
            row = connection.execute(_GET, {"of_key": key}).mappings().first()
        return self._claim(row) if row else None

    def not_done(self, root: str) -> list[WriteClaim]:
        """Of a run and all those under it."""
        with self._database.read() as connection:
            return [self._claim(row) for row in connection.execute(_NOT_DONE, {"of_run": root}).mappings()]

    def made_in_thread(self, thread: str, *, besides: str) -> set[str]:
        """The fingerprints of the writes that its other runs, and those under them, have made and not undone."""
        with self._database.read() as connection:
            return set(connection.scalars(_MADE_IN_THREAD, {"of_thread": thread, "of_run": besides}))

    def undone(self, run: str) -> set[str]:
        """The fingerprints of its writes that have been undone."""
        with self._database.read() as connection:
            return set(connection.scalars(_UNDONE, {"of_run": run}))

    def _claim(self, row: RowMapping | JsonObject) -> WriteClaim:
        return WriteClaim.model_validate({**row, "outcome": self._database.encoding.load(row["outcome"] or "null")})

    def _lineage(self, key: str) -> tuple[str, str]:
        """The claim's run, and the key that its write had before any reset."""
        with self._database.read() as connection:
            row = connection.execute(_LINEAGE, {"of_key": key}).first()
        if row is None:
            raise JalonError(f'cannot report on the write "{key}", which was never claimed in this store')
        return row.run, row.adopted_from or key


def orphan_claims(connection: Connection, run: str, to: int) -> None:
    """Marks the writes that a reset has made the run forget. The caller holds the run's lock."""
    connection.execute(_ORPHAN, {"of_run": run, "to": to})


def _row(connection: Connection, key: str) -> RowMapping | None:
    return connection.execute(_GET_TO_CHANGE, {"of_key": key}).mappings().first()


def _take_orphan(connection: Connection, run: str, fingerprint: str) -> RowMapping | None:
    orphan = connection.execute(_OLDEST_ORPHAN, {"of_run": run, "of_fingerprint": fingerprint}).mappings().first()
    if orphan:  # with no position, a later reset orphans only its copy: one write is never adopted twice
        connection.execute(_UPDATE, {"of_key": orphan["key"], "orphaned": False, "position": None})
    return orphan


def _attempt(key: str, run: str, attempt: int) -> JsonObject:
    return {"key": key, "run": run, "attempt": attempt, "beat_at": time.time(), "outcome": None}


def _save(connection: Connection, old: RowMapping | None, new: JsonObject) -> None:
    if old:
        connection.execute(_UPDATE, {**new, "of_key": old["key"]})
    else:
        connection.execute(_INSERT, new)
