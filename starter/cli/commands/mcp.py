"""Serving an agent's tools to another program: `jalon mcp`."""

from typing import Annotated

from typer import Option

from .options import AgentOption, ConfigOption, JsonFlag
from .registration import command, group

app = group()

HttpOption = Annotated[
    int | None,
    Option(
        "--http", metavar="PORT", min=0, max=65535, help="Serve on this port of 127.0.0.1, with a token. 0 takes any."
    ),
]


@command(app, "Services")
async def mcp(
    agent: AgentOption = None, port: HttpOption = None, config: ConfigOption = None, as_json: JsonFlag = False
) -> None:
    """Serve an agent's tools to an MCP client, over stdio or HTTP."""
    from ....worker.configuration import load_project
    from ..actions.mcp import serve_http, serve_stdio

    project = load_project(config)
    await (serve_stdio(project, agent) if port is None else serve_http(project, agent, port, as_json))
