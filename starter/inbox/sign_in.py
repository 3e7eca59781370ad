"""Signing in to `jalon inbox`, which has no host to say who is there: a link that works once becomes a session."""

import secrets
import time
from urllib.parse import urlsplit

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from .links import Links, Pass
from .people import Person
from .rendering import address, render

SESSION_SECONDS = 7 * 24 * 3600


class SignIn:
    """An `identify`. It remembers in memory alone, so a restart ends every session and voids every older link."""

    def __init__(self, links: Links) -> None:
        self._links = links
        self._since = time.time()
        self._spent: set[str] = set()
        self._sessions: dict[str, tuple[Pass, float]] = {}
        place = urlsplit(links.url)
        self._cookie = f"jalon-{place.port or place.scheme}"  # a browser shares cookies between a host's ports
        self._secure = place.scheme == "https"
        self.routes = [
            Route("/sign-in", self._welcome),
            Route("/sign-in", self._enter, methods=["POST"]),
            Route("/sign-out", self._leave, methods=["POST"]),
        ]

    def __call__(self, request: Request) -> Person | None:
        given, until = self._sessions.get(request.cookies.get(self._cookie, ""), (None, 0))
        return self._links.holder(given) if given and time.time() < until else None

    async def _welcome(self, request: Request) -> Response:
        """Only the button uses the link up, since chat and mail programs open links to preview them."""
        given = self._unspent(token := request.query_params.get("token", ""))
        if person := given and self._links.holder(given):
            return render(request, "sign_in.html", name=person.name, token=token)
        return RedirectResponse(address(request), 303) if self(request) else _spent(request)

    async def _enter(self, request: Request) -> Response:
        async with request.form(max_files=0) as form:
            given = self._unspent(str(form.get("token", "")))
        if not (given and self._links.holder(given)):
            return _spent(request)
        self._spent.add(given.id)
        self._sessions[session := secrets.token_urlsafe(32)] = given, time.time() + SESSION_SECONDS
        response = RedirectResponse(address(request), 303)
        # Lax, so that a link in a notification opens its page.
        response.set_cookie(self._cookie, session, SESSION_SECONDS, secure=self._secure, httponly=True, samesite="lax")
        return response

    async def _leave(self, request: Request) -> Response:
        self._sessions.pop(request.cookies.get(self._cookie, ""), None)
        response = RedirectResponse(address(request), 303)
        response.delete_cookie(self._cookie)
        return response

    def _unspent(self, token: str) -> Pass | None:
        given = self._links.read(token)
        return given if given and given.made_at >= self._since and given.id not in self._spent else None


def _spent(request: Request) -> Response:
    return render(request, "signed_out.html", 401, by_link=True, spent=True)
