"""Each run's events, appended to its signed chain and read back."""

import time
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from functools import partial

from pydantic import ValidationError
from sqlalchemy import Connection, RowMapping, bindparam, select, union

from ...core.base.data import JsonObject
from ...core.base.errors import JalonError
from ...core.journal.batches import ERASED, ERASING, Batch, Listing
from ...core.journal.hash_chain import Entry, Head
from ...core.journal.verification import Verification, verify
from .claims import orphan_claims
from .database import Database
from .drafts import remove_draft
from .encoding import Encoding
from .entries import commit_entries, event_in, head_in, parse, records
from .errors import RunErased, RunIdTaken, Superseded
from .gates import index_gates
from .keys import Keys, PublicKeys, check_signature
from .schema import as_text, entries, runs, superseded

_PAGE = 200
_DEAD = " died"
_FAR = 2**63 - 1

_the_run = runs.c.id == bindparam("of_run")
_its_entries = entries.c.run == bindparam("of_run")

_RUN = select(runs).where(_the_run)
_INSERT_RUN = runs.insert()
_UPDATE_RUN = runs.update().where(_the_run)
_SUPERSEDE = superseded.insert()
_WAS_SUPERSEDED = select(superseded).filter_by(run=bindparam("run"), execution=bindparam("execution"))
_PROGRESS = select(runs.c.resets, runs.c.events).where(_the_run)
_WRITER = select(runs.c.execution).where(_the_run)
_ORIGIN = select(runs.c.origin).where(_the_run)
_LISTING = select(runs.c.listing).where(_the_run)
_EVENTS = (
    select(entries.c.position, entries.c.event)
    .where(_its_entries, entries.c.position >= bindparam("start"), entries.c.position < bindparam("stop"))
    .where(entries.c.position < select(runs.c.events).where(_the_run).scalar_subquery())
    .order_by(entries.c.position, entries.c.seq)
)
# From both tables, so that a journal is still found when its head or its entries have been removed.
_id_pages = [
    select(column.label("id")).distinct().where(column > bindparam("after")).order_by(column).limit(_PAGE).subquery()
    for column in (runs.c.id, entries.c.run)
]
_RUN_IDS = union(*(select(page) for page in _id_pages)).order_by("id").limit(_PAGE)


class Journal:
    def __init__(self, database: Database, keys: Keys) -> None:
        self._database, self._keys = database, keys

    def append(self, batch: Batch, execution: str) -> tuple[JsonObject, ...]:
        """Adds those of the batch's events that are new, and returns them."""
        run, signer, encoding = batch.listing.id, self._keys.signer, self._database.encoding
        with self._database.write(run) as connection:
            row = connection.execute(_RUN, {"of_run": run}).mappings().first()
            head = head_in(row) if row else Head(run=run)
            reset = _admit(connection, row, batch, execution) if row else None
            if batch.start > head.events:
                raise JalonError(
                    f'run "{run}" has {head.events} events in the store, but its next batch starts at {batch.start}: '
                    "the store has lost events, or was restored from a backup"
                )
            events = batch.events if reset else batch.events[head.events - batch.start :]
            change: JsonObject = {}
            if row is None or row["execution"] != execution:
                resets = (row["resets"] if row else 0) + bool(reset)
                change |= {"execution": execution, "generation": batch.generation, "resets": resets}
            if events or reset or row is None:
                change |= commit_entries(connection, head, events, signer, encoding, reset)
                change |= _listed(batch.listing, encoding)
                # An encoded listing may have gates, and looking is dearer than clearing them.
                if not batch.listing.root and (batch.listing.gates or (row and '"gates":[]' not in row["listing"])):
                    index_gates(connection, batch, encoding)
                if row and batch.listing.ended_at:
                    remove_draft(connection, run)
            if row is None:
                connection.execute(_INSERT_RUN, {"id": run, "origin": batch.origin, **change})
            elif change:
                connection.execute(_UPDATE_RUN, {"of_run": run, **change})
            return events

    def seal(self, batch: Batch, execution: str, deadline: float) -> bool:
        """Writes the whole journal of a run that has none, unless the deadline has passed.

        It does so under a name of its own: should the execution ever append after all, that counts as a reset.
        """
        with self._database.write(batch.listing.id):
            if time.time() > deadline or self.progress(batch.listing.id):
                return False
            self.append(batch, _sealer(execution))
            return True

    def shut_out(self, run: str) -> None:
        """The execution that wrote last, which has died, can add no event from now on, and so claim no write."""
        with self._database.write(run) as connection:
            if (writer := connection.scalar(_WRITER, {"of_run": run})) and not writer.endswith(_DEAD):
                connection.execute(_SUPERSEDE, {"run": run, "execution": writer})
                connection.execute(_UPDATE_RUN, {"of_run": run, "execution": writer + _DEAD})

    def sealed(self, run: str, execution: str) -> list[JsonObject]:
        """The run's events, if this execution has sealed them."""
        with self._database.read() as connection:
            writer = connection.scalar(_WRITER, {"of_run": run})
        return self.events(run) if writer == _sealer(execution) else []

    def events(self, run: str, start: int = 0, limit: int | None = None) -> list[JsonObject]:
        """The run's events, without those that a reset abandoned."""
        span = {"of_run": run, "start": start, "stop": _FAR if limit is None else start + limit}
        with self._database.read() as connection:
            latest = {row.position: row.event for row in connection.execute(_EVENTS, span)}
        try:
            return [*map(event_in, self._database.encoding.decode_texts(latest.values()))]
        except ValueError:
            raise _damaged(run) from None

    def progress(self, run: str) -> tuple[int, int] | None:
        """How many resets and events the run has. When the first changes, a follower reads again from the start."""
        with self._database.read() as connection:
            row = connection.execute(_PROGRESS, {"of_run": run}).first()
        return (row.resets, row.events) if row else None

    def origin(self, run: str) -> str:
        """Of a run that it has."""
        with self._database.read() as connection:
            return connection.execute(_ORIGIN, {"of_run": run}).scalar_one()

    def listing(self, run: str) -> Listing | None:
        with self._database.read() as connection:
            text = connection.scalar(_LISTING, {"of_run": run})
        return self._listings([text])[0] if text else None

    def listings(
        self, *, status: str | None = None, root: str | None = None, limit: int | None = 50, offset: int = 0
    ) -> list[Listing]:
        """Newest first: the roots, or the children of `root`."""
        query = select(runs.c.listing).where(runs.c.root == root).order_by(runs.c.started_at.desc(), runs.c.id)
        query = query.where(runs.c.status.not_in((ERASING, ERASED)))
        if status:
            query = query.where(runs.c.status == status)
        with self._database.read() as connection:
            found = connection.scalars(query.limit(limit).offset(offset))
            return self._listings(found)

    def in_thread(self, thread: str, *, status: str | None = None, limit: int | None = None) -> list[Listing]:
        """The runs of a thread, newest first."""
        query = select(runs.c.listing).where(runs.c.thread == thread).order_by(runs.c.started_at.desc(), runs.c.id)
        if status:
            query = query.where(runs.c.status == status)
        with self._database.read() as connection:
            return self._listings(connection.scalars(query.limit(limit)))

    def children(self, root: str) -> list[str]:
        """Their ids, which need no codec."""
        with self._database.read() as connection:
            query = select(runs.c.id).where(runs.c.root == root).order_by(runs.c.started_at.desc(), runs.c.id)
            return list(connection.scalars(query))

    def _listings(self, texts: Iterable[str]) -> list[Listing]:
        return [*map(Listing.model_validate, self._database.encoding.load_all(texts))]

    def run_ids(self) -> Iterator[str]:
        after = ""
        while True:
            with self._database.read() as connection:
                page: list[str] = list(connection.scalars(_RUN_IDS, {"after": after}))
            yield from page
            if len(page) < _PAGE:
                return
            after = page[-1]

    def entries(self, run: str) -> Iterator[Entry]:
        """Every entry, resets and abandoned events included, unverified."""
        for record in records(self._database, run):
            try:
                if "head" not in record:
                    yield Entry.model_validate(record)
            except ValidationError:
                raise _damaged(run) from None

    def export(self, run: str) -> Iterator[str]:
        """JSON Lines without their line ends: each entry, then the head."""
        line = None
        for line in map(as_text, records(self._database, run)):
            yield line
        if line is None:
            raise JalonError(f'the store has no run "{run}": `jalon list` shows those that it has')

    def verify(self, run: str, keys: PublicKeys) -> Verification:
        return verify(records(self._database, run, to_verify=True), partial(check_signature, keys), run)

    @staticmethod
    def verify_lines(lines: Iterable[str], keys: PublicKeys) -> Verification:
        """Checks an export, with no use of a database."""
        return verify((parse(line) for line in lines if line.strip()), partial(check_signature, keys))


def _admit(connection: Connection, row: RowMapping, batch: Batch, execution: str) -> JsonObject | None:
    """Lets the execution write to the run. Returns the entry to append if it got there by a reset."""
    run = row["id"]
    if row["status"] in (ERASING, ERASED):
        raise RunErased(run)
    if row["origin"] != batch.origin:
        raise RunIdTaken(f'the store already has another run with the id "{run}": choose a different id')
    if row["execution"] == execution:
        return None
    if connection.execute(_WAS_SUPERSEDED, {"run": run, "execution": execution}).first():
        raise Superseded(f'execution {execution} of run "{run}" has been replaced by {row["execution"]}')
    connection.execute(_SUPERSEDE, {"run": run, "execution": row["execution"]})
    if batch.generation > row["generation"]:
        return None
    orphan_claims(connection, run, batch.start)
    return {"type": "reset", "at": datetime.now(UTC).isoformat(), "to": batch.start, "execution": execution}


def _sealer(execution: str) -> str:
    return f"{execution} sealed"


def _damaged(run: str) -> JalonError:
    return JalonError(f'the journal of run "{run}" is damaged: `jalon audit verify` names the first bad entry')


def _listed(listing: Listing, encoding: Encoding) -> JsonObject:
    return {
        "listing": encoding.dump(listing.model_dump()),
        "root": listing.root,
        "thread": listing.thread,
        "status": listing.status,
        "started_at": _epoch(listing.started_at),
        "ended_at": _epoch(listing.ended_at) if listing.ended_at else None,
    }


def _epoch(moment: str) -> float:
    try:
        return datetime.fromisoformat(moment).timestamp()
    except ValueError:  # it only orders and prunes runs, which is no reason to refuse their events
        return time.time()
