"""What the store costs a step, and what verifying a long journal takes: `python -m benchmarks.journal`."""

import argparse
import hashlib
import statistics
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

from jalon.activities.store.store import Store
from jalon.core.base.values import Value, encode
from jalon.core.journal.batches import Batch, Listing
from jalon.core.runs.calls import Outcome
from jalon.core.runs.events import StepFinished

NOW = "2026-01-01T00:00:00+00:00"
ORDER = {"order_id": "1042", "amount": "19.90", "reason": "It arrived broken"}
OUTCOME = Outcome(status="completed", args=Value.of(ORDER), output=Value.kept(encode(ORDER)), seconds=0.0123)
EVENT = StepFinished(at=NOW, step="refund", tool="refund", outcome=OUTCOME).model_dump(mode="json", exclude_none=True)
CALLS = 300


def append(store: Store, run: str, start: int, count: int) -> None:
    listing = Listing(id=run, status="running", started_at=NOW)
    store.journal.append(Batch(listing=listing, origin=run, start=start, events=(EVENT,) * count), run)


def fill(store: Store, run: str, entries: int) -> None:
    for start in range(0, entries, 1000):
        append(store, run, start, min(1000, entries - start))


def verify(store: Store, run: str, entries: int) -> None:
    verification = store.journal.verify(run, store.keys.trusted())
    if not verification.ok or verification.entries != entries:
        raise RuntimeError(f"{run}: {verification}")


def peak_bytes(work: Callable[[], object]) -> int:
    """The most that Python held at once for this work."""
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def seconds(work: Callable[..., object], *arguments: object) -> float:
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def calls(store: Store, run: str) -> dict[str, Callable[[int], object]]:
    """The calls on a step's path, each taking the step's number."""

    def put(step: int) -> None:
        blob = encode([run, step, ORDER])
        store.values.put(run, {hashlib.sha256(blob).hexdigest(): blob})

    def claim(step: int) -> None:
        store.claims.claim(f"{run}/{step}", run=run, attempt=1, fingerprint=str(step), owner="w", position=step)

    return {
        "store an output": put,
        "append 2 events": lambda step: append(store, run, 2 * step, 2),
        "claim a write": claim,
        "record its outcome": lambda step: store.claims.record(f"{run}/{step}", 1, "done", EVENT["outcome"]),
    }


def measure_calls(store: Store) -> None:
    for call in calls(store, "warm-up").values():
        call(0)
    for name, call in calls(store, "alone").items():
        started = time.process_time()
        median = statistics.median(seconds(call, step) for step in range(CALLS))
        print(f"{name:22}{median * 1000:8.2f} ms, {(time.process_time() - started) / CALLS * 1000:.2f} ms of CPU")

    def write_steps(run: int) -> None:
        path = calls(store, f"run-{run}").values()
        for step in range(CALLS // 10):
            for call in path:
                call(step)

    with ThreadPoolExecutor(10) as threads:
        taken = seconds(lambda: list(threads.map(write_steps, range(10))))
    print(f"{'all four, 10 runs':22}{CALLS / taken:8.0f} steps/s")


def measure_verifying(store: Store, entries: int) -> None:
    run = f"long-{entries}"
    fill(store, run, entries)
    taken = seconds(verify, store, run, entries)
    peak = peak_bytes(lambda: verify(store, run, entries))
    print(f"verify {entries:<15,}{taken:8.2f} s, at most {peak / 1024:,.0f} KB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", action="store_true", help="start a PostgreSQL, instead of using SQLite")
    parser.add_argument("--entries", type=int, nargs="*", default=[1_000, 10_000, 100_000])
    options = parser.parse_args()
    with ExitStack() as stack:
        url, home = None, Path(stack.enter_context(tempfile.TemporaryDirectory()))
        if options.postgres:
            from tests.support.postgres import Server

            url = stack.enter_context(Server(durable=True)).url()
        store = stack.enter_context(closing(Store(url, home)))
        measure_calls(store)
        for entries in options.entries:
            measure_verifying(store, entries)


if __name__ == "__main__":
    main()
