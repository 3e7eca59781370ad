"""The inbox as an ASGI application: its addresses, and what every request passes through."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import TypeAlias

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles
from temporalio.service import RPCError

from ...activities.store.errors import StoreUnavailable
from ...core.base.errors import JalonError
from ..client.jalon import Jalon
from ..client.records import UnknownRun
from .guards import LOOPBACK, SameOriginOnly
from .pages import deciding, editing, gate, lists, prompts, run
from .people import Identify
from .rendering import render
from .sign_in import SignIn
from .visit import Visit

Page: TypeAlias = Callable[[Visit], Awaitable[Response]]

_GATE = "/runs/{run:path}/gates/{gate}"
_PAGES: tuple[tuple[str, str, Page], ...] = (
    ("GET", "/", lists.waiting),
    ("GET", "/runs", lists.runs),
    ("GET", "/prompts/{run:path}", prompts.show),
    ("GET", f"{_GATE}/edit", editing.form),
    ("POST", f"{_GATE}/edit", editing.save),
    ("GET", _GATE, gate.show),
    ("POST", _GATE, deciding.decide),
    ("POST", "/runs/{run:path}/retry", run.retry),
    ("GET", "/runs/{run:path}", run.show),  # last, since a run's id may hold a slash
)


def app(
    jalon: Jalon, *, identify: Identify, hosts: Sequence[str] = LOOPBACK, sign_in_url: str | None = None
) -> Starlette:
    """The inbox, to mount at any path. `jalon` needs the workers' store.

    `identify(request)` gives the `Person` who is signed in, or None. It may be async. Whoever is not signed in is sent
    to `sign_in_url`. `hosts` are the names under which the inbox may be reached.
    """
    if (store := jalon.store) is None:
        raise JalonError("the inbox reads runs from the store: give its client the workers' `store`")
    own = identify if isinstance(identify, SignIn) else None

    def route(method: str, path: str, page: Page) -> Route:
        async def endpoint(request: Request) -> Response:
            found = await asyncio.to_thread(identify, request)
            if (person := await found if inspect.isawaitable(found) else found) is None:
                return render(request, "signed_out.html", 401, by_link=own, sign_in_url=sign_in_url)
            visit = Visit(request, person, jalon, store, can_sign_out=own is not None)
            try:
                return await page(visit)
            except UnknownRun:
                return visit.problem(404, "There is no such run", "Check the link, or look for it under All runs.")
            except (RPCError, StoreUnavailable) as error:
                return visit.problem(503, "The inbox cannot reach its runs just now", f"Try again soon. ({error})")
            except JalonError as error:
                return visit.problem(400, "That did not work", str(error))

        return Route(path, endpoint, methods=[method])

    routes: list[BaseRoute] = [
        Mount("/static", StaticFiles(directory=Path(__file__).with_name("static"))),
        *(own.routes if own else ()),
        *(route(*each) for each in _PAGES),
    ]
    guards = [Middleware(TrustedHostMiddleware, allowed_hosts=hosts, www_redirect=False), Middleware(SameOriginOnly)]
    return Starlette(routes=routes, middleware=guards)
