"""Values: data that a workflow passes on without having to hold it."""

import hashlib
from collections.abc import Callable
from typing import TypeAlias

from pydantic_core import from_json

from .data import Flag, Frozen, Json, to_json
from .limits import INLINE_BYTES

PREVIEW_BYTES = 200
STORED = "$stored"
"""The key under which a digest stands in for its data."""


class Value(Frozen):
    """Activities keep every value in the store under its digest. A small one also travels whole."""

    digest: str
    size: int
    data: Json = None
    inline: Flag = False
    stored: Flag = False
    preview: str | None = None

    @classmethod
    def of(cls, data: Json) -> "Value":
        """A small value made where there is no store."""
        blob = encode(data)
        return cls(digest=hashlib.sha256(blob).hexdigest(), size=len(blob), data=data, inline=True)

    @classmethod
    def kept(cls, blob: bytes) -> "Value":
        """The value of a blob that goes into the store."""
        digest, size = hashlib.sha256(blob).hexdigest(), len(blob)
        if size > INLINE_BYTES:
            return cls(digest=digest, size=size, stored=True, preview=blob[:PREVIEW_BYTES].decode(errors="ignore"))
        return cls(digest=digest, size=size, stored=True, data=from_json(blob), inline=True)

    def reference(self) -> "Value":
        """This value without its data, if the store can give that back."""
        return Value(digest=self.digest, size=self.size, stored=True) if self.stored and self.inline else self

    def placeholder(self) -> Json:
        """What a report shows in place of data that it cannot reach."""
        return {STORED: self.digest, "size": self.size, "preview": self.preview}


Reader: TypeAlias = Callable[[Value], Json]
"""Gives a value's data or, if that is out of reach, its placeholder."""


def encode(data: Json) -> bytes:
    return to_json(data).encode(errors="replace")


class Allowance:
    """Keeps the values of one payload whole for as long as they fit in it."""

    def __init__(self, size: int) -> None:
        self._left = size
        self.complete = True

    def fit(self, value: Value) -> Value:
        if value.inline and value.size <= self._left:
            self._left -= value.size
            return value
        self.complete = False
        return value.reference()

    def read(self, value: Value) -> Json:
        value = self.fit(value)
        return value.data if value.inline else value.placeholder()
