"""How long the inbox's lists take, with 10,000 runs stored and 1,000 of them waiting: `python -m benchmarks.inbox`."""

import asyncio
import statistics
import time
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx2
from temporalio.client import Client

from jalon.activities import Store
from jalon.core import GateListing, Listing
from jalon.core.journal.batches import Batch
from jalon.starter import Jalon, inbox
from jalon.starter.server import LocalServer

RUNS, WAITING, TIMES = 10_000, 1_000, 20
PAGES = ("/", "/?q=order+990", "/runs", "/runs?q=nothing")


def fill(store: Store) -> None:
    """Only the lists' own rows, which are all that these pages read."""
    now = datetime.now(UTC).isoformat()
    with store.values.putting("all", {}):  # one transaction
        for number in range(RUNS):
            run, request, waits = f"run-{number}", f"Refund order {number}", number % (RUNS // WAITING) == 0
            gate = GateListing(id="0" * 10, run=run, kind="plan", request=request, summary="Pay 5 EUR back", writes=2)
            status = "waiting" if waits else "completed"
            listing = Listing(id=run, request=request, status=status, started_at=now, gates=("plan",) * waits)
            store.journal.append(Batch(listing=listing, gates=(gate,) * waits, origin=run, start=0, events=()), run)


async def measure(folder: Path, address: str) -> None:
    fill(store := Store(None, folder))
    pages = inbox.app(Jalon(await Client.connect(address), store=store), identify=lambda _: inbox.Person("ann"))
    async with httpx2.AsyncClient(transport=httpx2.ASGITransport(pages), base_url="http://localhost") as browser:
        assert f"{WAITING:,} requests" in (await browser.get("/")).text
        for page in PAGES:
            took: list[float] = []
            cpu = time.process_time()
            for _ in range(TIMES):
                began = time.perf_counter()
                (await browser.get(page)).raise_for_status()
                took.append((time.perf_counter() - began) * 1000)
            cpu = (time.process_time() - cpu) * 1000 / TIMES
            print(f"{page:18} median {statistics.median(took):.0f} ms, worst {max(took):.0f} ms, CPU {cpu:.0f} ms")
    store.close()


if __name__ == "__main__":
    with TemporaryDirectory() as home:
        server = LocalServer(Path(home), usual_ports=False)
        try:
            asyncio.run(measure(Path(home), server.ensure()[0].address))
        finally:
            server.stop()
