"""Serving over HTTP, to whoever has the token."""

import secrets
import socket
from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

from mcp.server import Server
from mcp.server.auth.middleware.bearer_auth import BearerAuthBackend
from mcp.server.auth.provider import AccessToken
from starlette.middleware.authentication import AuthenticationMiddleware

from ..inbox.serving import serving


@dataclass(frozen=True)
class _OneToken:
    token: str

    async def verify_token(self, token: str) -> AccessToken | None:
        is_ours = secrets.compare_digest(token.encode(), self.token.encode())
        return AccessToken(token=token, client_id="client", scopes=[]) if is_ours else None


@asynccontextmanager
async def serving_http(server: Server[Any], listening: socket.socket, token: str) -> AsyncGenerator[None]:
    verifier = _OneToken(token)
    app = AuthenticationMiddleware(server.streamable_http_app(token_verifier=verifier), BearerAuthBackend(verifier))
    async with server.session_manager.run(), serving(app, listening):
        yield
