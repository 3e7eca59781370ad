"""What runs in the background: `jalon worker` and `jalon server`."""

from typing import TYPE_CHECKING

from .options import ConfigOption, JsonFlag
from .registration import Exit, command, group, subgroup

if TYPE_CHECKING:
    from ...server import ServerInfo

app = group()
SECTION = "Services"
server = subgroup(app, "server", "Start, stop and ask after the project's local Temporal server.", SECTION)

_PATIENCE_SECONDS = 60
"""A worker is often started together with its server."""


@command(app, SECTION)
async def worker(config: ConfigOption = None, as_json: JsonFlag = False) -> None:
    """Carry out the project's runs until stopped. Ctrl-C and SIGTERM let a write finish."""
    import logging

    from ....worker.configuration import load_project
    from ....worker.process import serve
    from ....worker.telemetry import start_logging
    from ..connection import connected
    from ..output import say

    project = load_project(config)
    as_json = start_logging(by_default=True, as_json=as_json)
    async with connected(project, _PATIENCE_SECONDS) as jalon:
        address = jalon.client.service_client.config.target_host
        news = f'Working on the task queue "{jalon.task_queue}" at {address}'
        if as_json:
            logging.getLogger("jalon").info(news)
        else:
            say(("● ", "green"), news, ("  Ctrl-C stops", "dim"))
        await serve(jalon.client, project)


@command(server)
def start(config: ConfigOption = None, as_json: JsonFlag = False) -> None:
    """Start the server, unless it is running. Any command that needs it does the same."""
    from ....worker.configuration import load_project
    from ...server import LocalServer

    _show(LocalServer(load_project(config).home).ensure()[0], as_json)


@command(server)
def stop(config: ConfigOption = None, as_json: JsonFlag = False) -> None:
    """Stop the server. Its runs stay on disk, and go on when it starts again."""
    from ....worker.configuration import load_project
    from ...server import LocalServer
    from ..output import show_either
    from ..views.text import line

    stopped = LocalServer(load_project(config).home).stop()
    words = "Stopped the local server. Its runs are kept." if stopped else "The local server was not running."
    show_either(as_json, {"stopped": stopped}, [line(words)])


@command(server)
def status(config: ConfigOption = None, as_json: JsonFlag = False) -> Exit:
    """Say whether the server is running, and where. Exits with 1 if it is not."""
    from ....worker.configuration import load_project
    from ...server import LocalServer

    _show(info := LocalServer(load_project(config).home).status(), as_json)
    return Exit.DONE if info else Exit.FAILED


def _show(info: "ServerInfo | None", as_json: bool) -> None:
    from ..output import show_either
    from ..views.text import line

    if info is None:
        show_either(as_json, {"running": False}, [line("The local server is not running: `jalon server start`")])
        return
    lines = [
        line(("● ", "green"), f"The local server is running at {info.address}", (f"  pid {info.pid}", "dim")),
        line(("Temporal UI: ", "dim"), (info.ui_url, "cyan"), indent=2),
    ]
    show_either(as_json, {"running": True, **info.model_dump()}, lines)
