"""The servers and the engines' processes, each started when a row first needs it."""

import asyncio
from contextlib import AsyncExitStack, closing
from functools import cached_property
from pathlib import Path

from temporalio.testing import WorkflowEnvironment

from jalon.starter.programs import temporal_binary
from jalon.starter.server import LocalServer
from tests.released.checkout import checked_out

from .lanes import Lane

STOCK = "stock"
"""The lane of the bare workflow on Temporal's development server as it comes."""
RELEASE = "release"
"""The lane of Jalon's released commit."""


class Track(AsyncExitStack):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder = folder
        server = LocalServer(folder / ".jalon", usual_ports=False)
        self.callback(server.stop)
        self.address = server.ensure()[0].address
        self._lanes: dict[str, Lane] = {}

    @cached_property
    def release(self) -> Path:
        folder = self.enter_context(checked_out())
        (folder / "jalon").symlink_to(
            folder
        )  # its benchmark gives the commands that it starts this folder as their path
        return folder

    async def lane(self, name: str) -> Lane:
        if name not in self._lanes:
            module = {STOCK: "on_temporal", RELEASE: "on_jalon"}.get(name, f"on_{name}")
            address = await self._stock() if name == STOCK else self.address
            release = self.release if name == RELEASE else None
            self._lanes[name] = self.enter_context(closing(Lane(module, self.folder / name, address, release)))
        return self._lanes[name]

    async def _stock(self) -> str:
        binary = await asyncio.to_thread(temporal_binary)
        server = await WorkflowEnvironment.start_local(
            dev_server_existing_path=str(binary), dev_server_log_level="never"
        )
        return (await self.enter_async_context(server)).client.service_client.config.target_host
