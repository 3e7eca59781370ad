"""One connection to an MCP server."""

import asyncio
import logging
import os
import sys
import threading
from collections import deque
from collections.abc import AsyncGenerator, Generator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from pathlib import Path
from typing import Any, TextIO, cast

import httpx2
from mcp import Client
from mcp.client.sse import sse_client
from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.client.subscriptions import ListenNotSupportedError, SubscriptionLost
from mcp.shared.exceptions import MCPError

from ....core.base.limits import MAX_OUTPUT_BYTES
from ....core.base.paths import shortened
from ....core.config.configuration import McpServer
from ...secrets import masked
from ..context import ToolError
from .listing import Listing
from .wire import ENCODING, mend_response

CONNECT_SECONDS = 60
_LISTEN_AGAIN_SECONDS = 5
_LAST_WORDS_SECONDS = 1
"""A child of the server may keep its standard error open for ever."""

_logger = logging.getLogger(__name__)


class Session:
    """It lives in a task of its own: the SDK must be left by the task that entered it, and calls come from many."""

    def __init__(self, name: str, settings: McpServer) -> None:
        self._name = name
        self._settings = settings
        self._last_words: deque[str] = deque(maxlen=3)
        self._relay: threading.Thread | None = None
        self._calls = 0
        self._retired = False
        self._opened = asyncio.Event()
        self._failure = "it was closed"
        self._client: Client | None = None
        self.listing = Listing(name)
        self.task = asyncio.create_task(self._live(), name=f"jalon-mcp-{name}")
        self.task.add_done_callback(lambda _: self._opened.set())

    @property
    def usable(self) -> bool:
        return not (self._retired or self.task.done())

    @asynccontextmanager
    async def use(self) -> AsyncGenerator[Client]:
        self._calls += 1
        try:
            await self._opened.wait()
            if self._client is None:
                raise ToolError(f'cannot connect to the MCP server "{self._name}": {self._failure}', retry=True)
            yield self._client
        finally:
            self._calls -= 1
            if self._retired:
                self.retire()

    def retire(self) -> None:
        """Takes no more calls, and ends after those in flight: one of them may be a write that is going well."""
        self._retired = True
        if not self._calls:
            self.end()

    def end(self) -> None:
        self._retired = True
        if not self.task.cancelling():  # a second cancellation would cut short the stopping of the process
            self.task.cancel()

    def explain(self, error: BaseException) -> str:
        """For a run's history, and so without the settings' secrets."""
        while isinstance(error, BaseExceptionGroup):
            error = cast(BaseExceptionGroup[BaseException], error).exceptions[0]
        said = " ".join(self._last_words)
        text = (str(error) or type(error).__name__) + (f"; its last words: {said}" if said else "")
        for secret in (*self._settings.env.values(), *self._settings.headers.values(), self._settings.url or ""):
            text = text.replace(secret, "…") if len(secret) >= 8 else text
        return shortened(masked(text), 600)

    async def _live(self) -> None:
        async with AsyncExitStack() as stack:
            try:
                transport = await self._transport(stack)
                deadline = asyncio.timeout(CONNECT_SECONDS)
                # The SDK checks a result's schema after the call, and would report a finished write as an error.
                client = Client(
                    transport,
                    cache=None,
                    validate_tool_results=False,
                    middleware=[self.listing],
                    message_handler=self.listing.hear,
                )
                async with deadline, client:
                    await self.listing.read(client)
                    deadline.reschedule(None)
                    self._client = client
                    self._opened.set()
                    await self._listen(client)
                    await asyncio.Future[None]()
            except Exception as error:
                if self._relay and not self._opened.is_set():  # why it did not start may still be in the pipe
                    await stack.aclose()
                    await asyncio.to_thread(self._relay.join, _LAST_WORDS_SECONDS)
                self._failure = f"{self.explain(error)}. Check `mcp.{self._name}` in the configuration."
            finally:
                self._client = None

    async def _listen(self, client: Client) -> None:
        """Since the protocol of 2026, a server tells of changed tools only those who ask."""
        tools = client.server_capabilities.tools
        with suppress(ListenNotSupportedError, MCPError):
            while tools and tools.list_changed:
                with suppress(SubscriptionLost):
                    async with client.listen(tools_list_changed=True) as changes:
                        self.listing.stale = True  # what changed before this is not told
                        async for _ in changes:
                            self.listing.stale = True
                await asyncio.sleep(_LISTEN_AGAIN_SECONDS)

    async def _transport(self, stack: AsyncExitStack) -> Any:
        settings = self._settings
        if settings.url:
            http = httpx2.AsyncClient(
                headers=settings.headers,
                timeout=httpx2.Timeout(30, read=None),
                event_hooks={"response": [mend_response]},
            )
            if settings.type == "sse":
                return sse_client(
                    settings.url,
                    httpx_client_factory=lambda headers=None, timeout=None, auth=None: http,
                    max_sse_event_size=MAX_OUTPUT_BYTES,
                )
            await stack.enter_async_context(http)
            return streamable_http_client(
                settings.url, http_client=http, keep_open_on_network_error=True, max_sse_event_size=MAX_OUTPUT_BYTES
            )
        # A server that was installed beside Jalon is found even if the virtual environment is not activated.
        path = os.pathsep.join([os.environ.get("PATH", os.defpath), str(Path(sys.executable).parent)])
        command, *args = settings.argv
        program = StdioServerParameters(
            command=command, args=args, env={"PATH": path} | settings.env, cwd=settings.cwd, encoding=ENCODING
        )
        return stdio_client(program, errlog=stack.enter_context(self._standard_error()))

    @contextmanager
    def _standard_error(self) -> Generator[TextIO]:
        """A pipe into the log, so that a server cannot write on the terminal where a gate is shown."""

        def relay(descriptor: int) -> None:
            with os.fdopen(descriptor, errors="replace") as lines:
                for line in lines:
                    self._last_words.append(line.strip())
                    _logger.debug("MCP server %s: %r", self._name, line.rstrip())

        reading, writing = os.pipe()
        self._relay = threading.Thread(target=relay, args=[reading], name=f"jalon-mcp-{self._name}", daemon=True)
        self._relay.start()
        with os.fdopen(writing, "w") as pipe:
            yield pipe
