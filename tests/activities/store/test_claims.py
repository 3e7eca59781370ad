from functools import partial

import pytest

from jalon.core.base.errors import JalonError
from tests.activities.store.batches import append, race, told


def claim(store, key="key", attempt=1, *, fingerprint="refund", owner="worker", position=3):
    return store.claims.claim(key, run="run", attempt=attempt, fingerprint=fingerprint, owner=owner, position=position)


def revoke(store, key="key", attempt=1):
    return store.claims.revoke(key, run="run", attempt=attempt)


def reset(store, execution, to=1):
    append(store, [], to, execution=execution)


@pytest.fixture
def begun(store):
    append(store, told(0, 9))
    return store


def test_of_workers_that_race_for_a_key_one_wins(connect):
    stores = [connect() for _ in range(4)]
    for key in "abcde":
        results = race(*(partial(claim, store, key, owner=str(number)) for number, store in enumerate(stores)))
        assert results.count(None) == 1
        assert {result.owner for result in results if result} == {str(results.index(None))}


def test_a_claim_and_a_revocation_never_both_win(connect):
    one, other = connect(), connect()
    for key in "abcdefghij":
        standing, after = race(partial(claim, one, key), partial(revoke, other, key))
        assert (standing and standing.state, after.state) in [(None, "running"), ("revoked", "revoked")]


def test_a_revoked_attempt_cannot_start_late_but_the_next_can(store):
    assert revoke(store).state == claim(store).state == "revoked"
    assert claim(store, attempt=2) is None
    assert claim(store, attempt=1).attempt == revoke(store).attempt == 2
    assert store.claims.get("key").state == "running"


def test_the_first_success_stands_from_whichever_attempt(store):
    claim(store)
    claim(store, attempt=2)
    assert store.claims.record("key", 1, "failed", {"error": "stale"}).state == "running"
    assert store.claims.record("key", 1, "done", {"output": "\0\ud800"}).state == "done"
    for state in ("done", "failed", "ended"):
        assert store.claims.record("key", 2, state, {}).outcome == {"output": "\0\ud800"}
    assert claim(store, attempt=3).state == revoke(store, attempt=3).state == "done"


def test_only_the_running_attempt_beats(store):
    claim(store, attempt=2)
    claimed = store.claims.get("key").beat_at
    store.claims.beat("key", 1)
    assert store.claims.get("key").beat_at == claimed
    store.claims.beat("key", 2)
    assert store.claims.get("key").beat_at > claimed


def test_an_outcome_needs_a_claim(store):
    assert store.claims.get("key") is None
    with pytest.raises(JalonError, match="never claimed"):
        store.claims.record("key", 1, "done")


def test_writes_that_a_reset_forgot_are_matched_one_for_one(begun):
    for position in (1, 3, 5):
        claim(begun, f"old {position}", position=position)
        begun.claims.record(f"old {position}", 1, "done", {"position": position})
    reset(begun, "second")
    assert claim(begun, "other", fingerprint="email") is None
    assert claim(begun, "new a").outcome == {"position": 3}
    assert claim(begun, "old 5").outcome == {"position": 5}
    assert claim(begun, "new b") is None


def test_a_write_that_did_not_happen_is_not_adopted(begun):
    claim(begun, "old")
    begun.claims.record("old", 1, "failed")
    reset(begun, "second")
    assert claim(begun, "new") is None


def test_an_orphan_is_adopted_even_after_the_first_attempt_was_revoked(begun):
    claim(begun, "old")
    reset(begun, "second")
    revoke(begun, "new")
    assert claim(begun, "new", 2).state == "running"


def test_another_call_under_an_orphans_key_leaves_it_for_its_own_call(begun):
    claim(begun)
    begun.claims.record("key", 1, "done")
    reset(begun, "second")
    assert claim(begun, fingerprint="email").fingerprint == "refund"
    assert claim(begun, "new").state == "done"


@pytest.mark.parametrize(("key", "attempt"), [("first", 1), ("second", 2)])
def test_a_late_outcome_follows_its_write_through_several_resets(begun, key, attempt):
    claim(begun, "first")
    reset(begun, "second")
    assert claim(begun, "second").state == "running"
    assert claim(begun, "second", 2) is None
    reset(begun, "third")
    assert claim(begun, "third").adopted_from == "first"
    assert claim(begun, "fourth") is None
    begun.claims.record(key, attempt, "done", {"output": 1})
    assert begun.claims.get("third").outcome == {"output": 1}


def test_an_outcome_that_races_with_its_adoption_is_not_lost(begun, connect):
    other, writes = connect(), [str(number) for number in range(20)]
    for write in writes:
        claim(begun, write, fingerprint=write)
    reset(begun, "second")
    for write in writes:
        race(partial(claim, begun, f"new {write}", fingerprint=write), partial(other.claims.record, write, 1, "done"))
        assert begun.claims.get(f"new {write}").state == "done"
