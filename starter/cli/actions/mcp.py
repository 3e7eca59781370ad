"""`jalon mcp`: the server, its transport, and on the local server a worker."""

import asyncio
import gc
import os
import secrets
import sys
from contextlib import AsyncExitStack, ExitStack

from mcp.server.stdio import stdio_server

from ....core.base.errors import JalonError
from ....worker.configuration import Project
from ....worker.plugin import JalonPlugin
from ...inbox.serving import listener
from ...mcp_server.http import serving_http
from ...mcp_server.server import ToolServer
from ..commands.inbox import PORT as INBOX_PORT
from ..connection import connected, hush_temporal, interruption
from ..output import say, show_json, stdout_reserved

_TOKEN = "JALON_MCP_TOKEN"
_SHORTEST_TOKEN = 16


async def serve_stdio(project: Project, agent: str | None) -> None:
    """Until the client closes its end, or a signal comes. Either way the worker lets a write finish."""
    with ExitStack() as outlasting_worker:
        interrupted = outlasting_worker.enter_context(interruption())
        async with AsyncExitStack() as stack:
            with stdout_reserved():
                tools = await _started(stack, project, agent)
            served = asyncio.create_task(_over_stdio(tools))
            await asyncio.wait([served, interrupted], return_when=asyncio.FIRST_COMPLETED)
            outlasting_worker.enter_context(stdout_reserved())  # a tool that prints must not meet a closed pipe
        if not served.done():
            os._exit(0)  # the thread that reads stdin cannot be stopped
    served.result()


async def _over_stdio(tools: ToolServer) -> None:
    try:
        async with stdio_server() as streams:  # it turns whatever else is printed to stderr
            await tools.server.run(*streams, tools.server.create_initialization_options())
    except* BrokenPipeError:
        pass  # the client has gone without waiting for an answer


async def serve_http(project: Project, agent: str | None, port: int, as_json: bool) -> None:
    token = (chosen := os.environ.get(_TOKEN)) or secrets.token_urlsafe(32)
    if len(token) < _SHORTEST_TOKEN:
        raise JalonError(f"{_TOKEN} is easy to guess: give it at least {_SHORTEST_TOKEN} random characters")
    async with AsyncExitStack() as stack:
        listening = stack.enter_context(listener("127.0.0.1", port))
        with stdout_reserved():
            tools = await _started(stack, project, agent)
        url = f"http://127.0.0.1:{listening.getsockname()[1]}/mcp"
        interrupted = stack.enter_context(interruption())
        say(("● ", "green"), f"Serving {len(tools.tools)} tools at {url}", ("  Ctrl-C stops", "dim"))
        if as_json:
            show_json({"url": url, "token": None if chosen else token}, indent=None)
            sys.stdout.flush()
        elif not chosen:
            say(f"Send the header `Authorization: Bearer {token}`. Set {_TOKEN} for a token that lasts.")
        stack.enter_context(stdout_reserved())
        async with serving_http(tools.server, listening, token):
            await interrupted


async def _started(stack: AsyncExitStack, project: Project, agent: str | None) -> ToolServer:
    hush_temporal()
    jalon = await stack.enter_async_context(connected(project))
    if jalon.server:
        plugin = JalonPlugin.from_config(project, keeps_schedules=False, store=jalon.store)
        await stack.enter_async_context(jalon.worker(plugin))
    tools = ToolServer(jalon, agent, project.configuration.inbox_url or f"http://127.0.0.1:{INBOX_PORT}")
    await tools.read_tools()
    gc.freeze()  # or each full collection would hold up a call to go through all that is imported
    return tools
