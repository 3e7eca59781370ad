"""A small MCP server: `mcp_server.py LEDGER [PORT]`. It lists two tools a page, and notes each call in LEDGER."""

import asyncio
import os
import signal
import sys
from pathlib import Path

from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server
from mcp.shared.exceptions import MCPError

OBJECT = {"type": "object"}
TEXT = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}
TOOLS = [
    types.Tool(
        name="about", input_schema=OBJECT, output_schema=OBJECT, annotations=types.ToolAnnotations(read_only_hint=True)
    ),
    types.Tool(name="echo", input_schema=TEXT, annotations=types.ToolAnnotations(idempotent_hint=True)),
    *(types.Tool(name=name, input_schema=OBJECT) for name in ("fail", "refuse", "break", "die", "hang", "not a name")),
]


async def list_tools(ctx, params):
    start = int(params.cursor) if params and params.cursor else 0
    following = str(start + 2) if start + 2 < len(TOOLS) else None
    return types.ListToolsResult(tools=TOOLS[start : start + 2], next_cursor=following)


async def call_tool(ctx, params):
    with Path(sys.argv[1]).open("a") as ledger:
        print(params.name, file=ledger)
    match params.name:
        case "about":
            token = ctx.request.headers.get("x-token") if ctx.request else os.environ.get("TOKEN")
            return types.CallToolResult(content=[], structured_content={"pid": os.getpid(), "token": token})
        case "echo":
            return types.CallToolResult(content=[types.TextContent(text=params.arguments["text"])])
        case "fail":
            return types.CallToolResult(content=[types.TextContent(text="out of stock")], is_error=True)
        case "refuse":
            raise MCPError(types.INVALID_PARAMS, "not like that")
        case "break":
            raise MCPError(types.INTERNAL_ERROR, "half way")
        case "die":
            os.kill(os.getpid(), signal.SIGKILL)
    return await asyncio.Future()


async def serve_stdio(server):
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())


if __name__ == "__main__":
    server = Server("test", on_list_tools=list_tools, on_call_tool=call_tool)
    if len(sys.argv) > 2:
        import uvicorn

        uvicorn.run(server.streamable_http_app(), host="127.0.0.1", port=int(sys.argv[2]), log_level="error")
    else:
        asyncio.run(serve_stdio(server))
