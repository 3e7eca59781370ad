"""Small runs for the store's tests."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

from jalon.core.journal.batches import Batch, Listing

AT = "2026-01-01T00:00:00+00:00"


def told(start, stop, word="event"):
    return [{"type": "told", "at": AT, "text": f"{word} {number}"} for number in range(start, stop)]


def append(store, events, start=0, *, run="run", execution="first", origin="first", generation=0, **listed):
    listing = Listing(**{"id": run, "status": "running", "started_at": AT} | listed)
    batch = Batch(listing=listing, origin=origin, generation=generation, start=start, events=events)
    store.journal.append(batch, execution)
    return store.journal.progress(run)[1]


def seal(store, events, *, execution="first", seconds=60):
    batch = Batch(listing=Listing(id="run", status="completed", started_at=AT), origin="first", start=0, events=events)
    return store.journal.seal(batch, execution, time.time() + seconds)


def verify(store, run="run"):
    return store.journal.verify(run, store.keys.trusted())


def race(*calls):
    """The results of calls that all start at one moment."""
    line = threading.Barrier(len(calls))

    def start(call):
        line.wait()
        return call()

    with ThreadPoolExecutor(len(calls)) as threads:
        return list(threads.map(start, calls))
