"""Erasing runs from the store. Every table is either cleared here, or named in `OF_NO_RUN` or `KEPT`."""

from collections.abc import Sequence
from datetime import UTC, datetime

from sqlalchemy import Connection, bindparam, exists, literal, select

from ...core.base.data import Frozen, JsonObject
from ...core.base.errors import JalonError
from ...core.journal.batches import ERASED, ERASING, Listing
from ...core.journal.hash_chain import Head
from . import schema as s
from .database import Database
from .entries import commit_entries, event_in, head_in
from .keys import Keys
from .values import VALUES_LOCK, chunks

OF_NO_RUN = (s.identity, s.findings, s.specialist_calls, s.slots)
KEPT = (s.superseded, s.locks)
"""These hold only ids and digests."""

_RUNS_AT_ONCE = 20
"""In one transaction, for which live runs wait."""

_run = bindparam("of_run", type_=s.Name)
_counted, _threads = (
    s.counted_calls.c,
    select(literal(" thread ") + s.runs.c.thread).where(s.runs.c.thread.is_not(None)),
)
CLEARING = (
    s.entries.update().where(s.entries.c.run == _run).values(event=""),
    s.gates.delete().where(s.gates.c.run == _run),
    s.drafts.delete().where(s.drafts.c.run == _run),
    s.thread_writes.delete().where(s.thread_writes.c.run == _run),
    s.once_keys.update().where(s.once_keys.c.run == _run).values(result=None, size=None),
    # A write that may or may not have happened must go on holding other runs back.
    s.claims.delete().where(s.claims.c.run == _run, s.claims.c.state == "done"),
    s.claims.update().where(s.claims.c.run == _run).values(outcome=None),
    # While its thread has other runs, a call still counts, or erasing it would raise what a policy allows them.
    s.counted_calls.update().where(_counted.run == _run).values(args=""),
)
_UNCOUNT = s.counted_calls.delete().where(_counted.args == "", _counted.scope.not_in(_threads))
_RELEASE = s.holds.delete().where(s.holds.c.run == _run).returning(s.holds.c.digest)
_FREE = s.values.delete().where(
    s.values.c.digest.in_(bindparam("digests", expanding=True)), ~exists().where(s.holds.c.digest == s.values.c.digest)
)
_FORMAT_1 = select(s.entries.c.seq).where(s.entries.c.run == _run, s.entries.c.summary.is_(None)).limit(1)
_REVISIONS = select(s.entries.c.event).where(
    s.entries.c.run == _run,
    s.entries.c.event != "",
    s.entries.c.summary.is_(None) | s.entries.c.summary.contains('"type":"plan_revised"'),
)


class SharedValue(Frozen):
    digest: str
    held_by: str
    """One of the other runs that hold it."""


class Erased(Frozen):
    """What erasing some runs removes."""

    runs: tuple[str, ...] = ()
    values: int = 0
    bytes: int = 0
    cached_plans: int = 0
    removed_whole: tuple[str, ...] = ()
    """The runs whose journals go too, since format 1 signed the data itself."""
    shared: tuple[SharedValue, ...] = ()
    """The values that stay."""


class Erasure:
    """A run's status is `erasing` from when the store has let go of its data until everything else has too."""

    def __init__(self, database: Database, keys: Keys) -> None:
        self._database, self._keys = database, keys

    def preview(self, runs: Sequence[str]) -> Erased:
        chosen, sizes, shared = set(runs), dict[str, int](), dict[str, str]()
        other = s.holds.alias("other")
        with self._database.read() as connection:
            for some in chunks(runs, 500):
                held = select(s.values.c.digest, s.values.c.size).join(s.holds, s.holds.c.digest == s.values.c.digest)
                sizes.update((row.digest, row.size) for row in connection.execute(held.where(s.holds.c.run.in_(some))))
            for some in chunks([*sizes], 500):
                holders = connection.execute(select(other).where(other.c.digest.in_(some)))
                shared.update((row.digest, row.run) for row in holders if row.run not in chosen)
            keys = {key for run in runs for key in self._cache_keys(connection, run)}
            plans = sum(bool(connection.scalar(select(s.plans.c.key).where(s.plans.c.key == key))) for key in keys)
            whole = [run for run in runs if connection.scalar(_FORMAT_1, {"of_run": run}) is not None]
        return Erased(
            runs=(*runs,),
            values=len(sizes) - len(shared),
            bytes=sum(size for digest, size in sizes.items() if digest not in shared),
            cached_plans=plans,
            removed_whole=(*whole,),
            shared=tuple(SharedValue(digest=digest, held_by=run) for digest, run in sorted(shared.items())),
        )

    def erase(self, runs: Sequence[str], by: str | None = None) -> None:
        """From the last to the first, so that after a crash the run through which the others were found is there."""
        if runs and not self._keys.exists():
            raise JalonError(
                f"an erasure is signed, and there is no key in {self._keys.folder}: "
                "erase where a worker runs, or set `signing_key` to the workers' key"
            )
        for some in chunks(runs[::-1], _RUNS_AT_ONCE):
            with self._database.write(VALUES_LOCK) as connection:
                for run in some:
                    self._erase(run, by)
                connection.execute(_UNCOUNT)

    def unfinished(self) -> dict[str, set[str]]:
        """With the executions of each that have written to the store."""
        of_runs = s.runs.outerjoin(s.superseded, s.superseded.c.run == s.runs.c.id)
        query = select(s.runs.c.id, s.runs.c.execution, s.superseded.c.execution).select_from(of_runs)
        found: dict[str, set[str]] = {}
        with self._database.read() as connection:
            for run, *writers in connection.execute(query.where(s.runs.c.status == ERASING)):
                found.setdefault(run, set()).update(writer.split()[0] for writer in writers if writer)
        return found

    def finish(self, runs: Sequence[str]) -> None:
        self._database.scrub()
        for some in chunks(runs, 500):
            with self._database.write(VALUES_LOCK) as connection:
                connection.execute(s.runs.update().where(s.runs.c.id.in_(some)).values(status=ERASED))

    def _erase(self, run: str, by: str | None) -> None:
        """Erasing a run again removes what a late write has recorded since, and adds no entry."""
        of_run, now = {"of_run": run}, datetime.now(UTC)
        with self._database.write(run) as connection:
            row = connection.execute(select(s.runs).where(s.runs.c.id == run)).mappings().one()
            connection.execute(s.plans.delete().where(s.plans.c.key.in_(self._cache_keys(connection, run))))
            for digests in chunks(connection.scalars(_RELEASE, of_run).all(), 500):
                connection.execute(_FREE, {"digests": digests})
            change: JsonObject = {"status": ERASING}
            if row["status"] not in (ERASING, ERASED):
                head, event = head_in(row), {"type": "erased", "at": now.isoformat(), "to": 0, "by": by}
                if connection.scalar(_FORMAT_1, of_run) is not None:
                    connection.execute(s.entries.delete().where(s.entries.c.run == run))
                    head, event = Head(run=run), event | {"removed": {"entries": head.entries, "hash": head.hash}}
                change |= commit_entries(connection, head, (), self._keys.signer, self._database.encoding, event)
                began = datetime.fromtimestamp(row["started_at"], UTC).isoformat()
                listing = Listing(id=run, root=row["root"], status=ERASED, started_at=began, ended_at=now.isoformat())
                change |= {"listing": s.as_text(listing.model_dump()), "thread": None, "resets": row["resets"] + 1}
                change["ended_at"] = row["ended_at"] or now.timestamp()
            connection.execute(s.runs.update().where(s.runs.c.id == run), change)
            for statement in CLEARING:
                connection.execute(statement, of_run)

    def _cache_keys(self, connection: Connection, run: str) -> set[str]:
        texts = self._database.encoding.decode_texts(connection.scalars(_REVISIONS, {"of_run": run}))
        return {key for text in texts if '"cache_key"' in text and (key := event_in(text).get("cache_key"))}
