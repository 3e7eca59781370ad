import os
from datetime import UTC, datetime, timedelta
from functools import partial

from jalon.activities.store.store import Pruned, Store
from jalon.core.base.limits import INLINE_BYTES, MB
from tests.activities.store.batches import append, race, told, verify

LARGE = b"\0\xff" * INLINE_BYTES
WEEK = timedelta(days=7)


def ended(store, run, days_ago, **listed):
    append(store, told(0, 1), run=run, ended_at=(datetime.now(UTC) - timedelta(days_ago)).isoformat(), **listed)


def test_values_come_back_whole_however_many_put_them_at_once(connect):
    blobs = {str(number): bytes([number % 256]) for number in range(600)} | {"large": LARGE}
    race(
        partial(connect().values.put, "one", blobs), partial(connect().values.put, "two", dict(reversed(blobs.items())))
    )
    assert connect().values.get([*blobs, "absent"]) == blobs


def test_pruning_frees_only_large_values_that_no_recent_or_open_run_holds(store):
    ended(store, "old", 8)
    ended(store, "recent", 6)
    append(store, told(0, 1), run="open")
    ended(store, "child of old", 9, root="old")
    ended(store, "child of open", 9, root="open")
    for run in ("old", "recent", "open", "child of old", "child of open", "not yet journalled"):
        store.values.put(run, {run: LARGE, "shared": LARGE})
    store.values.put("old", {"small": b"1"})
    assert store.values.prune(WEEK) == Pruned(runs=2, values=2, bytes=2 * len(LARGE))
    kept = {"recent", "open", "child of open", "not yet journalled", "shared", "small"}
    assert set(store.values.get([*kept, "old", "child of old"])) == kept
    assert verify(store, "old").ok
    assert store.values.prune(WEEK) == Pruned(runs=0, values=0, bytes=0)


def test_a_value_put_while_it_is_being_pruned_is_kept(connect):
    one, other = connect(), connect()
    ended(one, "old", 8)
    for digest in "abcdefgh":
        one.values.put("old", {digest: LARGE})
        race(partial(one.values.prune, WEEK), partial(other.values.put, "new", {digest: LARGE}))
        assert one.values.get([digest]) == {digest: LARGE}


def test_pruning_shrinks_an_sqlite_file(tmp_path):
    store = Store(None, tmp_path)
    ended(store, "old", 8)
    store.values.put("old", {"large": os.urandom(5 * MB)})
    store.values.prune(WEEK)
    assert sum(path.stat().st_size for path in tmp_path.glob("jalon.db*")) < MB
    store.close()
