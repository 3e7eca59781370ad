"""What keeps other sites from reading, framing or posting to the inbox."""

from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LOOPBACK = ("localhost", "127.0.0.1", "[::1]")

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",  # with no-referrer, a browser would hide the origin of our own forms
    "Cache-Control": "no-store",
}


class SameOriginOnly:
    """A browser says where a form came from, and no page can make it lie. So no token or shared secret is needed."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        allowed = scope["type"] != "http" or scope["method"] in ("GET", "HEAD") or _from_here(Headers(scope=scope))
        refusal = PlainTextResponse("Nothing was decided: this form did not come from the inbox's own pages.", 403)
        await (self._app if allowed else refusal)(scope, receive, with_headers)


def _from_here(headers: Headers) -> bool:
    if site := headers.get("sec-fetch-site"):
        return site == "same-origin"
    # Over plain HTTP, browsers send that header only to loopback.
    return urlsplit(headers.get("origin", "")).netloc == headers["host"]
