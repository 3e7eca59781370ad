"""Who is looking at the inbox."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from starlette.requests import Request

from ..client.signer import Signer


@dataclass(frozen=True)
class Person:
    """Someone who has signed in. Their decisions are recorded under `name`."""

    name: str
    groups: Sequence[str] = ()
    """With `approvers`, the client's signer vouches that they are in these."""
    signer: Signer | None = None
    """Their own key, to sign with in place of vouching for them."""


Identify: TypeAlias = Callable[[Request], Person | Awaitable[Person | None] | None]
