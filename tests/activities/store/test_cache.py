from datetime import UTC, datetime, timedelta
from functools import partial

from jalon.core.config.settings import Agent
from jalon.core.plans.cache import CachedPlan, CacheStats
from tests.activities.store.batches import race


def entry(key, days_ago=0, request="Refund it"):
    made = datetime.now(UTC).replace(microsecond=0) - timedelta(days_ago)
    return CachedPlan.of(key, "support", Agent(), {}, request, {"steps": [{"id": "a", "args": {"n": 2**70}}]}, made)


def test_a_plan_outlives_its_worker_until_it_is_replaced_or_removed(store, connect):
    first, second = entry("key"), entry("key", request="refund \0 é")
    store.cache.put(first)
    store.close()
    cache = connect().cache
    assert cache.get("key") == first
    cache.put(second)
    assert cache.entries() == [second]
    assert (cache.remove("key"), cache.remove("key"), cache.get("key")) == (True, False, None)


def test_racing_workers_keep_one_entry_and_count_every_hit(connect):
    caches = [connect().cache for _ in range(4)]
    race(*(partial(cache.put, entry("key")) for cache in caches))
    race(*(partial(cache.hit, "key") for cache in caches))
    stats = caches[0].stats()
    assert (stats.entries, stats.hits) == (1, 4)
    assert stats.bytes > 100


def test_eviction_goes_by_last_use(store):
    for key, days_ago in {"unused": 8, "used": 30, "recent": 6}.items():
        store.cache.put(entry(key, days_ago))
    store.cache.hit("used")
    assert store.cache.evict(timedelta(days=7)) == 1
    assert [kept.key for kept in store.cache.entries()] == ["used", "recent"]
    assert store.cache.clear() == 2
    assert store.cache.stats() == CacheStats(entries=0, hits=0, bytes=0)
