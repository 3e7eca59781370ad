"""What a claim needs across runs: the lock's queue, `once` keys and slots."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from jalon.activities.store import slots
from jalon.activities.store.admission import Needs
from jalon.core.coordination.limits import CallLimits

DONE = {"outcome": {"output": {"digest": "d", "size": 4}}}


def claim(store, run, key=None, attempt=1, **needs):
    placed = {"run": run, "attempt": attempt, "fingerprint": "f", "owner": "w", "position": 1}
    return store.admission.claim(key or run, Needs(root=run, slot=f"slot of {run}", **needs), **placed)


@pytest.fixture
def clock(monkeypatch):
    class Clock:
        now = 1_000.0

        def time(self):
            self.now += 0.001
            return self.now

    monkeypatch.setattr(slots, "time", clock := Clock())
    return clock


@pytest.mark.parametrize("needs", [{"once": "k"}, {"limits": CallLimits(tool="t", concurrency=1)}])
def test_one_of_many_at_once_is_admitted(store, needs):
    store.open()
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda number: claim(store, f"run-{number}", **needs), range(8)))
    assert answers.count(None) == 1


def test_a_key_that_is_done_outlasts_its_claim(store, sql):
    claim(store, "a", once="k")
    store.claims.record("a", 1, "done", DONE)
    store.once_keys.free("k", "a", 1)
    sql("DELETE FROM jalon_claims")
    assert [claim(store, run, once="k") for run in "ab"] == ["once", "once"]
    assert (store.once_keys.get("k").run, store.once_keys.get("k").output.digest) == ("a", "d")


def test_an_undo_frees_a_key_once_it_is_done(store):
    claim(store, "a", once="k")
    store.claims.record("a", 1, "done", DONE)
    claim(store, "a", "a:undo")
    assert claim(store, "b", once="k") == "once"
    store.claims.record("a:undo", 1, "done", DONE)
    assert claim(store, "b", once="k") is None


def test_a_key_is_not_freed_under_a_later_attempt(store):
    assert [claim(store, "a", attempt=attempt, once="k") for attempt in (1, 2)] == [None, None]
    store.once_keys.free("k", "a", 1)
    assert claim(store, "b", once="k") == "once"
    store.once_keys.free("k", "a", 2)
    assert (claim(store, "b", once="k"), claim(store, "a", attempt=3, once="k")) == (None, "once")


def test_only_the_first_in_the_queue_may_claim_and_it_leaves_only_with_its_writes_accounted_for(store):
    for run in "abca":
        store.locks.join("l", run)
    assert vars(store.locks.place("l", "c")) == {"holder": "a", "ahead": 2, "before": "b"}
    assert [claim(store, run, lock="l") for run in "ba"] == ["lock", None]
    store.locks.remove("l", "a", {})
    assert store.locks.holder("l") == "a"
    store.locks.remove("l", "a", {"a": 1})
    assert (claim(store, "a", attempt=2, lock="l"), claim(store, "b", lock="l")) == ("lock", None)


def test_a_rate_counts_a_call_from_when_it_has_surely_begun(store, clock):
    limits = CallLimits(tool="t", rate=(1, 5))
    assert store.slots.take(limits, "a", "1")
    clock.now += 6
    assert not store.slots.take(limits, "b", "2")
    store.slots.release("t", "1")
    clock.now += 4
    assert not store.slots.take(limits, "b", "2")
    clock.now += 1
    assert [store.slots.take(limits, call, "2") for call in "cb"] == [False, True]


def test_a_slot_and_a_place_in_the_queue_lapse_unless_renewed(store, clock):
    limits = CallLimits(tool="t", concurrency=1)
    assert [store.slots.take(limits, call, f"slot {call}") for call in "ab"] == [True, False]
    clock.now += slots.LEASE_SECONDS - 1
    store.slots.renew("t", "slot a")
    clock.now += 2
    assert store.slots.queue(limits, "c") == (0, 1, 0)
    clock.now += slots.LEASE_SECONDS - 1
    assert store.slots.take(limits, "c", "slot c")


def test_a_call_that_waits_for_a_key_keeps_no_place_in_the_queue(store):
    limits = CallLimits(tool="t", concurrency=1)
    assert store.slots.take(limits, "x", "slot x")
    assert claim(store, "b", once="k", limits=limits) == "limit"
    claim(store, "a", once="k")
    assert claim(store, "b", once="k", limits=limits) == "once"
    assert store.slots.queue(limits, "c").ahead == 0
