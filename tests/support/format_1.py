"""Writes a journal as the first release did."""

from jalon.activities.store import schema
from jalon.core.journal.batches import Listing
from jalon.core.journal.hash_chain import GENESIS, Entry, Head


def write_format_1(store, events, run="run", status="running", at="2026-01-01T00:00:00+00:00"):
    signer, prev, rows = store.keys.signer, GENESIS, []
    for position, event in enumerate(events):
        entry = Entry(run=run, seq=position + 1, position=position, prev=prev, event=event, hash="", key=signer.id)
        entry = entry.model_copy(update={"hash": (prev := entry.expected_hash())})
        rows.append(entry.model_dump() | {"event": schema.as_text(event), "signature": signer.sign(entry.message)})
    head = Head(run=run, entries=len(rows), events=len(rows), hash=prev, key=signer.id)
    listing = schema.as_text(Listing(id=run, status=status, started_at=at).model_dump())
    row = {"id": run, "origin": "first", "execution": "first", "generation": 0, "resets": 0, "listing": listing}
    row |= head.model_dump(exclude={"run"}) | {
        "status": status,
        "started_at": 0,
        "signature": signer.sign(head.message),
    }
    with store._database.write(run) as connection:
        connection.execute(schema.entries.insert(), rows)
        connection.execute(schema.runs.insert(), row)
