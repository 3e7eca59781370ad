"""What a schema says beyond its shape, put into words. A model is sent no format, bound or default as a keyword."""

from collections.abc import Iterator

from ..base.data import Json, JsonObject, clip, to_json
from .output_schemas import DECIMAL_TEXT

_WORDS = {
    "format": "format {}",
    "pattern": "matches {}",
    "minimum": "at least {}",
    "exclusiveMinimum": "more than {}",
    "maximum": "at most {}",
    "exclusiveMaximum": "less than {}",
    "multipleOf": "a multiple of {}",
    "minLength": "at least {} characters",
    "maxLength": "at most {} characters",
    "minItems": "at least {} items",
    "maxItems": "at most {} items",
}
_FORMATS = {"date": "date, as YYYY-MM-DD", "date-time": "date-time, as YYYY-MM-DDThh:mm:ssZ"}
_BY_NAME = ("properties", "$defs", "definitions")
_NESTED = ("items", "additionalProperties", "anyOf", "oneOf", "allOf")
_VALUE_CHARACTERS = 200


def with_constraints_described(schema: JsonObject) -> JsonObject:
    """The schema, with each part's formats, bounds and default added to its description."""
    described = {**schema}
    for key in _BY_NAME:
        if type(schema.get(key)) is dict:
            described[key] = {name: _within(part) for name, part in schema[key].items()}
    described |= {key: _within(schema[key]) for key in _NESTED if key in schema}
    if constraints := ", ".join(_constraints(schema)):
        described["description"] = f"{schema.get('description', '')} ({constraints})".lstrip()
    return described


def descriptions_in(shape: JsonObject, path: str = "") -> Iterator[tuple[str, str]]:
    """Each description in a simplified schema, on one line, with a path such as `lines[].amount`."""
    if text := " ".join(str(shape.get("description", "")).split()):
        yield path, text
    for choice in shape.get("anyOf", ()):
        yield from descriptions_in(choice, path)
    for name, field in shape.get("properties", {}).items():
        yield from descriptions_in(field, f"{path}.{name}" if path else name)
    if "items" in shape:
        yield from descriptions_in(shape["items"], f"{path}[]")
    if type(shape.get("additionalProperties")) is dict:
        yield from descriptions_in(shape["additionalProperties"], f"{path}.*")


def _within(part: Json) -> Json:
    match part:
        case [*parts]:
            return [_within(each) for each in parts]
        case {**schema} if schema != DECIMAL_TEXT:
            return with_constraints_described(schema)
        case _:
            return part


def _constraints(schema: JsonObject) -> Iterator[str]:
    for key, words in _WORDS.items():
        if key in schema:
            value = str(schema[key])
            yield words.format(clip(_FORMATS.get(value, value) if key == "format" else value, _VALUE_CHARACTERS))
    if schema.get("uniqueItems"):
        yield "no item twice"
    if schema.get("default") is not None:
        yield f"default {clip(to_json(schema['default']), _VALUE_CHARACTERS)}"
