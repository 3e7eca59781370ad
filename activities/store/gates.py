"""The index of open gates, which changes in the same transaction as their runs' journals."""

from collections.abc import Iterable
from datetime import UTC, datetime

from sqlalchemy import Connection, bindparam, select

from ...core.approvals.gates import Gate
from ...core.journal.batches import Batch, GateListing
from ...core.reports.gate_listings import gate_listing
from .database import Database
from .encoding import Encoding
from .schema import gates

_of_the_run = gates.c.run == bindparam("of_run")

_ALL = select(gates.c.listing).order_by(gates.c.opened_at, gates.c.run, gates.c.gate)
_CLEAR = gates.delete().where(_of_the_run).returning(gates.c.listing)
_INSERT = gates.insert()


class OpenGates:
    def __init__(self, database: Database) -> None:
        self._database = database

    def listings(self) -> list[GateListing]:
        """The one that has waited longest comes first."""
        with self._database.read() as connection:
            return _read(self._database.encoding, connection.scalars(_ALL))


def index_gates(connection: Connection, batch: Batch, encoding: Encoding) -> None:
    """Replaces the run's gates with those of the batch."""
    run = batch.listing
    before = {each.id: each for each in _read(encoding, connection.scalars(_CLEAR, {"of_run": run.id}))}
    opened = {event["gate"]["id"]: event for event in batch.events if event["type"] == "gate_opened"}
    listed = list(batch.gates)
    if run.gates and not listed:  # Release 0.1 made this batch, and an upgrade came before it was saved.
        new = {name: gate_listing(Gate(**event["gate"]), run.id, run.request) for name, event in opened.items()}
        listed = list((before | new).values())[-len(run.gates) :]
    for gate in listed:
        if gate.id in before:
            since = before[gate.id].opened_at
        else:  # its event may be in a later batch
            since = datetime.fromisoformat(opened[gate.id]["at"]) if gate.id in opened else None
        since = since or datetime.now(UTC)
        text = encoding.dump(gate.model_copy(update={"opened_at": since}).model_dump(mode="json"))
        connection.execute(_INSERT, {"run": run.id, "gate": gate.id, "opened_at": since.timestamp(), "listing": text})


def _read(encoding: Encoding, texts: Iterable[str]) -> list[GateListing]:
    return [*map(GateListing.model_validate, encoding.load_all(texts))]
