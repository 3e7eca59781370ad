"""One spelling for arguments that mean the same: defaults filled in or left out, and numbers normalised."""

from collections.abc import Iterator
from datetime import UTC, datetime
from decimal import Decimal, InvalidOperation

from ..base.data import Json, JsonObject
from ..base.paths import members
from .output_schemas import DECIMAL_TEXT
from .validation import faults, shapes_inside, shapes_of

_MAX_DIGITS = 100
"""Of a number that is spelt out in full. 1e999999 is short to write."""


def with_defaults(value: Json, schema: JsonObject) -> Json:
    """The value with the schema's defaults filled in, at any depth."""

    def fill(value: Json, shapes: list[JsonObject]) -> Json:
        if type(value) not in (dict, list) or not any(shapes):
            return value
        entries = {key: fill(each, shapes_inside(shapes, key, schema)) for key, each in members(value)}
        if type(value) is list:
            return list(entries.values())
        return entries | {name: default for name, default in _defaults(shapes) if name not in entries}

    filled = fill(value, shapes_of(schema, schema))
    if filled == value or len(faults(filled, schema)) <= len(faults(value, schema)):
        return filled
    # Schemas in the wild give `null` as the default of a text. Such a default only says that there is none.
    return _fitting_part(value, filled, schema)


def normalised(value: Json, schema: JsonObject, *, defaults: bool = True) -> Json:
    """The value with one spelling for each number: 5 for 5.0, and for "5.00" where the schema takes it as a decimal.
    A date and time with an offset is spelt in UTC.

    Without `defaults`, a field that equals its default is left out, so that adding an optional field changes nothing.
    """

    def spell(value: Json, shapes: list[JsonObject]) -> Json:
        if type(value) not in (dict, list):
            return _instant(value) if _is_moment(value, shapes) else _number(value, shapes)
        entries = {key: spell(each, shapes_inside(shapes, key, schema)) for key, each in members(value)}
        if type(value) is list:
            return list(entries.values())
        for name, default in () if defaults else _defaults(shapes):
            if name in entries and same(entries[name], spell(default, shapes_inside(shapes, name, schema))):
                del entries[name]
        return entries

    return spell(value, shapes_of(schema, schema))


def same(one: Json, other: Json) -> bool:
    """Equal as JSON, in which true is not 1."""
    if type(one) in (dict, list):
        mine, theirs = dict(members(one)), dict(members(other))
        alike = type(one) is type(other) and mine.keys() == theirs.keys()
        return alike and all(same(mine[key], theirs[key]) for key in mine)
    return one == other and isinstance(one, bool) == isinstance(other, bool)


def is_decimal(shapes: list[JsonObject]) -> bool:
    """Whether text in this place is a number, and never mere text."""
    texts = [shape for shape in shapes if shape.get("type") == "string"]
    return bool(texts) and all(shape.get("pattern") == DECIMAL_TEXT["pattern"] for shape in texts)


def _defaults(shapes: list[JsonObject]) -> Iterator[tuple[str, Json]]:
    """Where the value may be one of several objects, nothing says whose defaults apply."""
    objects = [shape["properties"] for shape in shapes if isinstance(shape.get("properties"), dict)]
    for name, field in members(objects[0]) if len(objects) == 1 else ():
        if type(field) is dict and "default" in field:
            yield str(name), field["default"]


def _fitting_part(value: Json, filled: Json, schema: JsonObject) -> Json:
    if type(value) is not dict:
        return value
    kept: JsonObject = {**value}
    allowed = len(faults(kept, schema))
    for name, each in members(filled):
        if len(faults(tried := kept | {str(name): each}, schema)) <= allowed:
            kept = tried
    return kept


def _is_moment(value: Json, shapes: list[JsonObject]) -> bool:
    texts = [shape for shape in shapes if shape.get("type") == "string"]
    return isinstance(value, str) and bool(texts) and all(shape.get("format") == "date-time" for shape in texts)


def _instant(text: str) -> str:
    try:
        moment = datetime.fromisoformat(text)
        return moment.astimezone(UTC).isoformat().replace("+00:00", "Z") if moment.tzinfo else text
    except (ValueError, OverflowError):
        return text


def _number(value: Json, shapes: list[JsonObject]) -> Json:
    """A whole number as an int, and another as a float or, if no float is exactly it, as its shortest text."""
    if isinstance(value, float):
        return int(value) if value.is_integer() else value
    if not (isinstance(value, str) and is_decimal(shapes)):
        return value
    try:
        exact = Decimal(value)
    except InvalidOperation:
        return value
    if not exact.is_finite() or abs(exact.adjusted()) > _MAX_DIGITS:
        return value
    if exact == exact.to_integral_value():
        return int(exact)
    return float(exact) if Decimal(repr(float(exact))) == exact else f"{exact:f}".rstrip("0")
