"""The plain data that everything else is made of: JSON, frozen models and digests."""

import hashlib
import json
from typing import Any, TypeAlias

from pydantic import BaseModel, ConfigDict

Json: TypeAlias = Any
JsonObject: TypeAlias = dict[str, Any]


class Frozen(BaseModel):
    """Data that Jalon writes. It is stored in histories and journals, so a new field needs a default."""

    model_config = ConfigDict(frozen=True, defer_build=True)


class Authored(Frozen):
    """Data that a person writes, in which an unknown key is a mistake."""

    model_config = ConfigDict(extra="forbid", validate_by_name=True, serialize_by_alias=True)


def to_json(data: Json) -> str:
    return json.dumps(data, ensure_ascii=False, separators=(",", ":"), allow_nan=False)


def digest_of(*parts: Json) -> str:
    """A SHA-256 that is the same for equal data, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, separators=(",", ":")).encode()).hexdigest()
