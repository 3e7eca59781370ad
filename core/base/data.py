"""The plain data that everything else is made of: JSON, frozen models and digests."""

import hashlib
import json
import operator
from typing import Annotated, Any, TypeAlias

from pydantic import BaseModel, ConfigDict, Field

Json: TypeAlias = Any
JsonObject: TypeAlias = dict[str, Any]
Flag: TypeAlias = Annotated[bool, Field(exclude_if=operator.not_)]
"""A boolean that is written only when true, for data that comes by the thousand."""

_COMPACT = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), allow_nan=False)
_SORTED = json.JSONEncoder(sort_keys=True, separators=(",", ":"))


class Frozen(BaseModel):
    """Data that Jalon writes. It is stored in histories and journals, so a new field needs a default."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    def wire(self) -> bytes:
        """The plain JSON that Temporal carries."""
        return self.model_dump_json(exclude_none=True).encode()


class Authored(Frozen):
    """Data that a person writes, in which an unknown key is a mistake."""

    model_config = ConfigDict(extra="forbid", validate_by_name=True, serialize_by_alias=True)


def to_json(data: Json) -> str:
    return _COMPACT.encode(data)


def digest_of(*parts: Json) -> str:
    """A SHA-256 that is the same for equal data, whatever the order of its keys."""
    return hashlib.sha256(_SORTED.encode(parts).encode()).hexdigest()


def clip(text: str, limit: int = 2_000) -> str:
    """Text from outside, made fit to record: encodable, bounded, and marked if it was cut."""
    text = text if len(text) <= limit else text[: max(limit - 1, 0)] + "…"
    return text.encode(errors="replace").decode()
