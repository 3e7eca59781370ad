"""A proxy on loopback, which stands for the network between a worker and one server."""

import asyncio
from contextlib import suppress

HOST = "127.0.0.1"
_DEAF_SECONDS = 0.2
"""Before a cut, requests arrive for this long and their replies do not: the sender cannot know what was done."""


class Link:
    def __init__(self, server_port: int) -> None:
        self.port = 0
        self._server_port = server_port
        self._listener: asyncio.Server | None = None
        self._ends: set[asyncio.StreamWriter] = set()
        self._refusing = False
        self._requests, self._replies = asyncio.Event(), asyncio.Event()
        """Each is set while bytes pass that way."""
        self._pass_all()

    @property
    def connected(self) -> bool:
        return bool(self._ends)

    async def open(self) -> None:
        self._listener = await asyncio.start_server(self._serve, HOST, 0)
        self.port = self._listener.sockets[0].getsockname()[1]

    def close(self) -> None:
        if self._listener:
            self._listener.close()
        self._drop_connections()

    async def cut(self, seconds: float) -> None:
        """Drops every connection, and takes no new one for that long."""
        self._replies.clear()
        await asyncio.sleep(_DEAF_SECONDS)
        self._refusing = True
        self._drop_connections()
        await asyncio.sleep(seconds)
        self._refusing = False

    async def delay(self, seconds: float) -> None:
        """Holds all bytes for that long, and then delivers them, even if their sender has died."""
        self._requests.clear()
        self._replies.clear()
        await asyncio.sleep(seconds)
        self._pass_all()

    def _pass_all(self) -> None:
        self._requests.set()
        self._replies.set()

    def _drop_connections(self) -> None:
        for end in self._ends:
            end.transport.abort()
        self._pass_all()

    async def _serve(self, from_worker: asyncio.StreamReader, to_worker: asyncio.StreamWriter) -> None:
        ends = {to_worker}
        try:
            with suppress(OSError, asyncio.CancelledError):  # the server is down, or the fault run is over
                from_server, to_server = await asyncio.open_connection(HOST, self._server_port)
                ends.add(to_server)
                if not self._refusing:
                    self._ends |= ends
                    await asyncio.gather(
                        _carry(from_worker, to_server, self._requests), _carry(from_server, to_worker, self._replies)
                    )
        finally:
            self._ends -= ends
            for end in ends:
                end.close()


async def _carry(source: asyncio.StreamReader, sink: asyncio.StreamWriter, passing: asyncio.Event) -> None:
    with suppress(OSError):
        while data := await source.read(65_536):
            await passing.wait()
            if sink.is_closing():
                break
            sink.write(data)
            await sink.drain()
    sink.close()
