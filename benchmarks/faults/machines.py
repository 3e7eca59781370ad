"""Workers as if each had a machine of its own: it shares no folder, and reaches both servers over a network."""

import asyncio
import math
import time
from collections.abc import Awaitable
from pathlib import Path

from benchmarks.faults.network import HOST, Link
from tests.support.postgres import Server
from tests.support.processes import Cluster, Worker

_RESTART_SECONDS = 0.3


class Machine:
    def __init__(self, cluster: Cluster, postgres: Server, folder: Path) -> None:
        self.to_server = Link(int(cluster.address.rpartition(":")[2]))
        self.to_store = Link(postgres.port)
        self.worker: Worker | None = None
        self.well_since = -math.inf
        """When its last stall, cut or delay ended; infinite during one."""
        self._cluster = cluster
        self._folder = folder

    @property
    def well(self) -> bool:
        return self.well_since < math.inf

    async def keep_a_worker(self) -> None:
        """Until cancelled. Besides those that are killed, one that starts while a server is down says so and exits."""
        try:
            await asyncio.gather(self.to_server.open(), self.to_store.open())
            while True:
                if not (self.worker and self.worker.alive):
                    self.worker = self._cluster.spawn_worker(
                        JALON_HOME=str(self._folder / f"home-{len(self._cluster.workers)}"),
                        JALON_STORE=f"postgresql://jalon@{HOST}:{self.to_store.port}/postgres",
                        TEMPORAL_ADDRESS=f"{HOST}:{self.to_server.port}",
                    )
                await asyncio.sleep(_RESTART_SECONDS)
        finally:
            self.to_server.close()
            self.to_store.close()

    async def suffer(self, fault: Awaitable[None]) -> None:
        self.well_since = math.inf
        await fault
        self.well_since = time.monotonic()


async def stall(worker: Worker, seconds: float) -> None:
    worker.stall()
    await asyncio.sleep(seconds)
    worker.wake()
