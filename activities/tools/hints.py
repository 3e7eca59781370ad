"""Between JSON and a function's type hints: schemas and results."""

import json
from decimal import Decimal
from enum import Enum
from typing import Any

import pydantic_core
from pydantic import PydanticUserError, TypeAdapter, ValidationError
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from ...core.base.data import Json, JsonObject
from ...core.base.errors import JalonError
from ...core.schemas.output_schemas import DECIMAL_TEXT
from .context import UnusableResult
from .functions import Function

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


def faults_of(error: Exception) -> list[str]:
    if not isinstance(error, ValidationError):
        return [f"{type(error).__name__}: {error}"]
    return [": ".join(filter(None, [".".join(map(str, fault["loc"])), fault["msg"]])) for fault in error.errors()]


def as_json(result: object) -> Json:
    try:
        text = pydantic_core.to_json(result, by_alias=True, inf_nan_mode="null", fallback=_plain)
        return _FINITE.decode(text.decode())
    except Exception as error:
        raise UnusableResult(
            f"the tool ran, but its result is not JSON ({str(error)[:300]}); "
            "return plain data, a dataclass or a pydantic model"
        ) from error


def _plain(value: Any) -> object:
    if hasattr(value, "keys"):  # a database row, or any other mapping
        return dict(value)
    if hasattr(value, "tolist"):  # numpy's arrays and numbers
        return value.tolist()
    raise TypeError(f"it holds an object of type {type(value).__name__}")
