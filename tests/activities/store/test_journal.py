from functools import partial

import pytest

from benchmarks.journal import fill, peak_bytes
from benchmarks.journal import verify as verify_all
from jalon.activities.store.store import RunIdTaken, Superseded
from jalon.core.base.errors import JalonError
from tests.activities.store.batches import AT, append, race, seal, told, verify


def test_repeated_overlapping_and_late_batches_add_each_event_once(store):
    assert append(store, told(0, 3)) == 3
    assert append(store, told(0, 3)) == 3
    assert append(store, told(2, 5), 2, status="waiting") == 5
    assert append(store, told(1, 2), 1, status="planning") == 5
    assert store.journal.events("run") == told(0, 5)
    assert store.journal.events("run", 1, 2) == told(1, 3)
    assert store.journal.listing("run").status == "waiting"
    assert str(verify(store)) == "5 entries verified; the run is still open"
    append(store, [{"type": "ended", "at": AT}], 5)
    assert str(verify(store)) == "6 entries verified; the run has ended"


def test_workers_that_race_with_the_same_events_make_one_chain(connect):
    def deliver(store, size):
        for start in range(0, 24, size):
            append(store, told(start, start + size), start)

    stores = [connect() for _ in range(4)]
    race(*(partial(deliver, store, size) for size, store in enumerate(stores, 1)))
    assert stores[0].journal.events("run") == told(0, 24)
    assert (verify(stores[0]).problem, verify(stores[0]).entries) == (None, 24)


def test_a_refused_batch_changes_nothing(store):
    append(store, told(0, 2))
    with pytest.raises(JalonError, match="has lost events"):
        append(store, told(3, 4), 3, execution="second")
    with pytest.raises(RunIdTaken, match="choose a different id"):
        append(store, told(0, 9), origin="other", execution="other")
    assert append(store, told(2, 3), 2) == 3
    assert store.journal.progress("run") == (0, 3)


def test_a_reset_is_an_entry_and_the_chain_goes_on(store):
    append(store, told(0, 5))
    for _ in range(2):
        assert append(store, told(2, 4, "again"), 2, execution="second") == 4
    assert store.journal.events("run") == told(0, 2) + told(2, 4, "again")
    assert store.journal.progress("run") == (1, 4)
    entries = list(store.journal.entries("run"))
    assert [entry.position for entry in entries] == [0, 1, 2, 3, 4, None, 2, 3]
    assert entries[5].event | {"at": AT} == {"type": "reset", "at": AT, "to": 2, "execution": "second"}
    with pytest.raises(Superseded):
        append(store, told(5, 6), 5)
    assert str(verify(store)) == "8 entries verified; the run is still open"


def test_continuing_as_new_is_no_reset_but_going_back_past_it_is(store):
    append(store, told(0, 2))
    append(store, told(1, 4), 1, execution="second", generation=1)
    assert store.journal.progress("run") == (0, 4)
    append(store, [], 1, execution="third")
    assert store.journal.progress("run") == (1, 1)
    assert store.journal.events("run") == told(0, 1)
    assert verify(store).ok


def test_a_journal_is_sealed_only_in_time_and_only_once(store):
    assert not seal(store, told(0, 2, "late"), seconds=-1)
    assert store.journal.sealed("run", "first") == []
    assert seal(store, told(0, 3))
    assert not seal(store, told(0, 4, "again"))
    assert (store.journal.sealed("run", "first"), store.journal.sealed("run", "second")) == (told(0, 3), [])


def test_a_run_that_goes_on_after_all_abandons_its_seal_by_a_reset(store):
    seal(store, told(0, 3))
    append(store, told(0, 2, "really"))
    assert (store.journal.events("run"), store.journal.progress("run")) == (told(0, 2, "really"), (1, 2))
    assert store.journal.sealed("run", "first") == []
    assert str(verify(store)) == "6 entries verified; the run is still open"


def test_values_events_and_a_claim_are_kept_together_or_not_at_all(connect):
    store, other = connect(), connect()
    other.open()

    def kept():
        return other.values.get(["digest"]), other.journal.events("run"), other.claims.get("key") is not None

    def change(start):
        with store.values.putting("run", {"digest": b"1"}):
            store.claims.claim("key", run="run", attempt=1, fingerprint="call", owner="me", position=1)
            append(store, told(0, 1), start)
            assert kept() == ({}, [], False)

    with pytest.raises(JalonError, match="has lost events"):
        change(start=5)
    assert kept() == ({}, [], False)
    change(start=0)
    assert kept() == ({"digest": b"1"}, told(0, 1), True)


def test_awkward_data_comes_back_as_it_went_in_and_verifies(store):
    run = "a\0b \\x00 'é' %s :name 😀"
    texts = ["\0", "\ud800", "\u2028\x85\n", "é😀", "\\u0000"]
    numbers = [2**53, -(10**400), 0.1, 1e21, 5e-324, -0.0, 1.0, 1.2345678901234568e20]
    events = [{"type": "told", "data": {text: text}} for text in texts] + [{"data": number} for number in numbers]
    append(store, [*events, {"data": [float("nan"), float("-inf")]}], run=run, request="\0")
    assert repr(store.journal.events(run)) == repr([*events, {"data": ["NaN", "-Infinity"]}])
    assert list(store.journal.run_ids()) == [run]
    assert store.journal.listing(run).request == "\0"
    assert verify(store, run).ok
    lines = "\n".join(store.journal.export(run)).encode("ascii").decode().splitlines()
    assert store.journal.verify_lines(lines, store.keys.trusted()).ok


def test_listings_are_newest_first_and_keep_children_apart(store):
    append(store, told(0, 1), run="old", status="completed")
    append(store, told(0, 1), run="new", started_at="2026-01-01T00:00:00-05:00")
    append(store, told(0, 1), run="child", root="old")

    def ids(**filters):
        return [listing.id for listing in store.journal.listings(**filters)]

    assert (ids(), ids(limit=1), ids(status="completed")) == (["new", "old"], ["new"], ["old"])
    assert ids(root="old") == ["child"]


def test_every_run_is_found_across_pages_even_without_its_head_or_its_entries(store, sql):
    runs = [f"{number:03}" for number in range(205)]
    for run in runs:
        append(store, told(0, 2), run=run)
    sql("DELETE FROM jalon_runs WHERE id = '001'", "DELETE FROM jalon_entries WHERE run = '203'")
    assert list(store.journal.run_ids()) == runs


def test_an_export_is_of_one_moment_while_the_run_goes_on(store):
    append(store, told(0, 3))
    lines = store.journal.export("run")
    first = next(lines)
    append(store, told(3, 6), 3)
    verification = store.journal.verify_lines([first, *lines], store.keys.trusted())
    assert (verification.problem, verification.entries) == (None, 3)


def test_an_unknown_run_has_nothing_and_does_not_verify(store):
    assert (store.journal.events("run"), store.journal.progress("run"), store.journal.listing("run")) == (
        [],
        None,
        None,
    )
    assert verify(store).problem == "there is no journal"
    with pytest.raises(JalonError, match='no run "run"'):
        list(store.journal.export("run"))


def test_verifying_a_longer_journal_takes_no_more_memory(store):
    def peak(entries):
        fill(store, str(entries), entries)
        return peak_bytes(lambda: verify_all(store, str(entries), entries))

    peak(1)  # the first use of a statement compiles it
    assert peak(1200) < 1.5 * peak(400)
