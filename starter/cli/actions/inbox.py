"""`jalon inbox`: the pages, a way in, and on the local server a worker."""

import gc
import os
import sys
from contextlib import AsyncExitStack
from pathlib import Path
from urllib.parse import urlsplit

from ....core.base.errors import JalonError
from ....worker.configuration import Project
from ....worker.plugin import JalonPlugin
from ...client.signer import Signer
from ...inbox import app
from ...inbox.guards import LOOPBACK
from ...inbox.links import Links
from ...inbox.serving import listener, serving
from ...inbox.sign_in import SignIn
from ..arguments import sender
from ..connection import connected, hush_temporal, interruption
from ..output import say, show_either, stdout_reserved
from ..views.text import command

_PATIENCE_SECONDS = 60


async def serve_inbox(
    project: Project, host: str, port: int, url: str | None, key: Path | None, by: str | None, as_json: bool
) -> None:
    signer = signer_of(key) if project.approvers else None
    hush_temporal()
    async with AsyncExitStack() as stack:
        listening = stack.enter_context(listener(host, port))
        links = links_of(project, url, signer, listening.getsockname()[1], host)
        jalon = await stack.enter_async_context(connected(project, _PATIENCE_SECONDS))
        jalon.signer = signer
        name = urlsplit(links.url).hostname or ""
        pages = app(jalon, identify=SignIn(links), hosts=(*LOOPBACK, f"[{name}]" if ":" in name else name))
        say(("● ", "green"), f"The inbox is at {links.url}", ("  Ctrl-C stops", "dim"))
        if by or links.owner or not project.approvers:
            show_link(links, by, as_json)
        else:  # the login name is nobody's there, and a link in a service's log could approve
            say("Each approver gets a link with `jalon sign-in --key FILE`.")
        stack.enter_context(stdout_reserved())
        interrupted = stack.enter_context(interruption())
        if jalon.server:
            plugin = JalonPlugin.from_config(project, keeps_schedules=False, store=jalon.store)
            await stack.enter_async_context(jalon.worker(plugin))
        gc.freeze()  # or each full collection would hold up a page to go through all that is imported
        async with serving(pages, listening):
            await interrupted


def signer_of(key: Path | None) -> Signer | None:
    return Signer.load(path) if (path := key or os.environ.get("JALON_KEY")) else None


def links_of(project: Project, url: str | None, signer: Signer | None, port: int, host: str = "127.0.0.1") -> Links:
    host = "127.0.0.1" if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    place = urlsplit(url := url or project.configuration.inbox_url or f"http://{host}:{port}")
    if place.scheme not in ("http", "https") or not place.hostname or place.path.strip("/"):
        raise JalonError(f'the inbox\'s address is "{url}": write one with no path, such as https://inbox.example.com')
    return Links(project, url, signer)


def show_link(links: Links, by: str | None, as_json: bool) -> None:
    if not (name := sender(by or links.owner)):
        raise JalonError("this user has no login name: say who signs in with --by NAME")
    say(f"This link signs in {name}. It works once, within a day:")
    link = links.make(name)
    show_either(as_json, {"url": links.url, "name": name, "link": link}, [command(link, indent=0)])
    sys.stdout.flush()
