"""Between JSON and a function's type hints: schemas and results."""

import json
import re
from contextlib import suppress
from decimal import Decimal
from enum import Enum
from functools import partial
from pathlib import PurePath
from typing import Any

import pydantic_core
from pydantic import PydanticUserError, TypeAdapter, ValidationError
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from ...core.base.data import Json, JsonObject, clip
from ...core.base.errors import JalonError
from ...core.base.json_parts import LIGHT_BYTES, decoded, is_light
from ...core.schemas.output_schemas import DECIMAL_TEXT
from .context import UnusableResult
from .functions import Function
from .threads import in_thread

_ANY = TypeAdapter[Any](Any)
_FINITE = json.JSONDecoder(parse_constant=lambda _: None)


class StableSchema(GenerateJsonSchema):
    """A run pins its tools' schemas, so each process must derive the same one."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def decimal_schema(self, schema: core_schema.DecimalSchema) -> JsonSchemaValue:
        """Pydantic's own takes any text, which would let an amount of "all" through to the gate."""
        described = super().decimal_schema(schema)
        for choice in described.get("anyOf", ()):
            if choice["type"] == "string":
                choice.update(DECIMAL_TEXT)
        return described

    def str_schema(self, schema: core_schema.StringSchema) -> JsonSchemaValue:
        """Pydantic's own drops the flags of a compiled pattern, and the schema would refuse what the tool takes."""
        described, pattern = super().str_schema(schema), schema.get("pattern")
        if isinstance(pattern, re.Pattern) and not pattern.pattern.startswith(tuple(f"(?{each}" for each in "imsx")):
            flags = "".join(letter for letter in "imsx" if pattern.flags & re.RegexFlag[letter.upper()])
            described["pattern"] = f"(?{flags}){pattern.pattern}" if flags else pattern.pattern
        return described

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        # Other defaults may differ between processes: the order of a set, `date.today()`.
        if isinstance(schema.get("default", ...), str | int | float | Decimal | Enum | None):
            described = super().default_schema(schema)
            if as_json(described.get("default")) == described.get("default"):  # JSON has no infinity
                return described
        return self.generate_inner(schema["schema"])


def returned_type(function: Function) -> Any:
    """The return hint, or `Any` if it says nothing about JSON: a result needs no schema to be used."""
    try:
        hint = function.hint("return")
        schema_of_result(hint)
    except (JalonError, PydanticUserError):
        return Any
    return hint


def schema_of_result(hint: Any) -> JsonObject | None:
    return TypeAdapter[Any](hint).json_schema(mode="serialization", schema_generator=StableSchema) or None


def faults_of(error: BaseException) -> list[str]:
    if not isinstance(error, ValidationError):
        return [f"{type(error).__name__}: {error}"]
    return [": ".join(filter(None, [".".join(map(str, fault["loc"])), fault["msg"]])) for fault in error.errors()]


def as_json(result: object) -> Json:
    return _FINITE.decode(_text_of(result).decode())


async def converted(result: object) -> Json:
    """`as_json`, in a thread if the result is large."""
    is_small = is_light(getattr(result, "__dict__", None) or result)
    text = _text_of(result) if is_small else await in_thread(lambda: _text_of(result))
    try:
        return _FINITE.decode(text.decode()) if len(text) <= LIGHT_BYTES else await in_thread(lambda: decoded(text))
    except (ValueError, RecursionError) as error:  # a number with thousands of digits, say
        raise _unusable(error) from error


def _text_of(result: object) -> bytes:
    write = partial(pydantic_core.to_json, by_alias=True, inf_nan_mode="null", fallback=_plain)
    try:
        return write(result)
    except Exception as error:
        with suppress(Exception):
            return write(_encodable(_ANY.dump_python(result, by_alias=True, fallback=_plain)))
        raise _unusable(error) from error


def _unusable(error: Exception) -> UnusableResult:
    return UnusableResult(
        f"the tool ran, but its result is not JSON ({clip(str(error), 300)}); "
        "return plain data, a dataclass or a pydantic model"
    )


def _encodable(value: Any) -> Any:
    """With U+FFFD for half a character, as in a file name that is not UTF-8, and for a stray byte in text."""
    kind = value.__class__
    if isinstance(value, str | PurePath):
        return str(value).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if kind is bytes:
        text = value.decode(errors="replace")
        return value if "\0" in text or text.count("\ufffd") > len(text) / 4 else text  # binary data stays refused
    if kind is dict:
        return {_encodable(key): _encodable(each) for key, each in value.items()}
    if hasattr(value, "__next__"):
        raise TypeError("the first attempt has used up part of this iterator")
    return list(map(_encodable, value)) if kind in (list, tuple, set, frozenset) else value


def _plain(value: Any) -> object:
    if hasattr(value, "keys"):  # a database row, or any other mapping
        return dict(value)
    if hasattr(value, "tolist"):  # numpy's arrays and numbers
        return value.tolist()
    raise TypeError(f"it holds an object of type {type(value).__name__}")
