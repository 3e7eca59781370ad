import json
from datetime import datetime

from jalon.core.approvals.gates import Gate
from jalon.core.journal.batches import Batch, GateListing, Listing
from jalon.core.runs.calls import PreparedCall
from jalon.core.runs.events import GateOpened
from tests.activities.store.batches import AT, append, told

LATER = "2026-01-02T00:00:00+00:00"


def opened(name, at=AT):
    call = PreparedCall(step="pay", tool="pay", preview=f"Pay {name}")
    return json.loads(
        GateOpened(at=at, gate=Gate(id=name, kind="confirm", run="run", place=name, calls=(call,))).wire()
    )


def save(store, events, start, *open_now):
    gates = tuple(GateListing(id=name, run="run", kind="confirm") for name in open_now)
    listing = Listing(id="run", status="waiting", started_at=AT, gates=tuple(gate.kind for gate in gates))
    store.journal.append(Batch(listing=listing, gates=gates, origin="first", start=start, events=events), "first")
    return [(gate.id, gate.opened_at) for gate in store.gates.listings()]


def test_a_gate_is_listed_from_its_opening_to_its_close_and_a_late_batch_changes_nothing(store):
    first, second = ("b", datetime.fromisoformat(AT)), ("a", datetime.fromisoformat(LATER))
    assert save(store, [opened("b")], 0, "b") == [first]
    assert save(store, [opened("a", LATER)], 1, "b", "a") == [first, second]
    assert save(store, told(0, 1), 2, "a") == [second]
    assert save(store, [opened("b")], 0, "b") == [second]
    assert save(store, told(0, 1), 3) == []


def test_a_batch_that_the_release_made_lists_its_gate(store):
    append(store, [opened("ann")], gates=("confirm",))
    assert [(gate.run, gate.summary) for gate in store.gates.listings()] == [("run", "Pay ann")]
