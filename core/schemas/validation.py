"""JSON Schemas: bringing a value toward one, and saying in plain words where it falls short."""

import json
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from decimal import Decimal
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple, cast
from urllib.parse import unquote

from pydantic_core import from_json

from ..base.data import Json, JsonObject, to_json
from ..base.errors import did_you_mean
from ..base.paths import Path, described, dotted, has, listed, members, shortened
from ..base.work import TooMuchWork, Work, spend
from ..documents.nodes import number_in
from .output_schemas import DECIMAL_TEXT

MAX_FAULTS = 50

_TYPES: dict[type, str] = {
    type(None): "null",
    bool: "boolean",
    int: "integer",
    float: "number",
    str: "string",
    list: "array",
    dict: "object",
}
_TYPE_WORDS = {
    "string": "text",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "array": "a list",
    "object": "a mapping",
}
_DEMANDS = {
    "const": "be {}",
    "minimum": "be at least {}",
    "maximum": "be at most {}",
    "exclusiveMinimum": "be more than {}",
    "exclusiveMaximum": "be less than {}",
    "multipleOf": "be a multiple of {}",
    "minLength": "have at least {} character(s)",
    "maxLength": "have at most {} character(s)",
    "minItems": "have at least {} item(s)",
    "maxItems": "have at most {} item(s)",
    "pattern": "match the pattern {}",
    "uniqueItems": "hold no item twice",
    "oneOf": "fit exactly one of its forms",
}
_NOTES = ("title", "description", "default", "examples", "format", "$defs")
_PLAIN_KEYWORDS = {"type", "properties", "required", "additionalProperties", "items", *_NOTES}
_COMBINING = ("anyOf", "oneOf", "allOf", "$ref")
_MAX_ALTERNATIVES = 5_000
_MAX_ERRORS = 5_000
_MAX_HOPS = 8
"""Of `$ref` and unions inside each other, which may go round in a circle."""


class Fault(NamedTuple):
    path: Path
    message: str
    is_absence: bool = False
    """A required field was left out."""


def conform(value: Json, schema: JsonObject, spellings: Mapping[Path, str] | None = None) -> Json:
    """The value with its scalars turned into the types that the schema wants, wherever nothing is lost by it.

    `spellings` gives the text that was typed for a number or a boolean, by its path in the value.
    """

    def bring(value: Json, shapes: list[JsonObject], path: Path) -> Json:
        value = _unquoted(value, shapes)
        if type(value) not in (dict, list):
            return _converted(value, shapes, spellings.get(path) if spellings else None)
        if not any(shapes):
            return value
        entries = {key: bring(each, shapes_inside(shapes, key, schema), (*path, key)) for key, each in members(value)}
        return entries if type(value) is dict else list(entries.values())

    return bring(value, shapes_of(schema, schema), ())


def faults(value: Json, schema: JsonObject) -> list[str]:
    """Every way in which the value breaks the schema, each in a short sentence, up to `MAX_FAULTS`."""
    return [] if plainly_fits(value, schema) else [fault.message for fault in located_faults(value, schema)]


def plainly_fits(value: Json, schema: Json, is_pending: Callable[[Json], bool] = lambda _: False) -> bool:
    """True only if the value fits, but for its pending parts. False says nothing.

    Most arguments are right and most schemas are plain, and jsonschema is slow to agree.
    """
    if type(schema) is not dict:
        return is_pending(value)
    if not _PLAIN_KEYWORDS.issuperset(shape := cast(JsonObject, schema)):
        if shape.keys() - _NOTES == {"anyOf"}:
            return any(plainly_fits(value, option, is_pending) for _, option in members(shape["anyOf"]))
        return is_pending(value)
    kind, wanted = _TYPES.get(value.__class__), shape.get("type")
    if kind is None or not (wanted in (kind, None) or (kind, wanted) == ("integer", "number")):
        return is_pending(value)
    if kind == "array":
        return all(plainly_fits(each, shape.get("items", {}), is_pending) for each in value)
    if kind != "object":
        return True
    known, required = shape.get("properties", {}), shape.get("required", [])
    if not (isinstance(known, dict) and isinstance(required, list)):
        return False
    return all(name in value for name in shape.get("required", ())) and all(
        name in known and plainly_fits(each, known[name], is_pending) for name, each in value.items()
    )


def located_faults(value: Json, schema: JsonObject, excused: Callable[[Any], bool] = lambda _: False) -> list[Fault]:
    """`excused` picks the jsonschema errors that do not count, such as those about a value not yet known."""
    from .validator import errors_in

    try:
        errors = errors_in(value, schema, _MAX_ERRORS)
        found = (fault for error in errors for fault in _explain(error, excused))
        first = list(islice(_distinct(found), MAX_FAULTS + 1))
    except Exception as error:  # A broken schema fails in many ways: a $ref that leads nowhere, a pattern, a type.
        return [Fault((), f"the schema cannot be used: {shortened(str(error).partition(chr(10))[0], 200)}")]
    return first if len(first) <= MAX_FAULTS else [*first[:MAX_FAULTS], Fault((), "and more")]


def schema_fault(schema: JsonObject) -> str | None:
    """Why this is no usable JSON Schema, if it is not."""
    return _schema_fault(json.dumps(schema))


def missing_from(schema: JsonObject, path: Path, start: int = 0) -> str | None:
    """Why no value of this schema has `path[start:]`, if none can. The first `start` keys are the value's name.

    An object that lists its properties is taken to have no others unless it says so: generated schemas rarely do.
    """
    shapes = shapes_of(schema, schema)
    for position in range(start, len(path)):
        key, name = path[position], dotted(path[:position])
        fitting = [shape for shape in shapes if _admits(shape, "object" if isinstance(key, str) else "array")]
        if not fitting:
            wanted = f'field "{key}"' if isinstance(key, str) else f"item [{key}]"
            return f"{name} is {_words([kind for shape in shapes for kind in _types(shape)])}, so it has no {wanted}"
        if isinstance(key, str) and not any(may_have(shape, key) for shape in fitting):
            fields = dict.fromkeys(field for shape in fitting for field in shape["properties"])
            return f'{name} has no field "{key}"{did_you_mean(key, fields)}; its fields: {listed(fields)}'
        shapes = shapes_inside(fitting, key, schema)
    return None


def may_have(shape: JsonObject, field: str) -> bool:
    properties = shape.get("properties")
    is_open = shape.get("additionalProperties", False) is not False or "patternProperties" in shape
    return not properties or field in properties or is_open


def shapes_of(schema: Json, root: JsonObject) -> list[JsonObject]:
    """The alternatives that a schema allows, with `$ref` and unions worked out. `{}` allows anything."""
    if schema.__class__ is dict and schema.keys().isdisjoint(_COMBINING):
        return [schema]
    try:
        return _alternatives(schema, root, 0, Work(_MAX_ALTERNATIVES, "too many alternatives"))
    except TooMuchWork:
        return [{}]


def _alternatives(schema: Json, root: JsonObject, hops: int, work: Work) -> list[JsonObject]:
    work.spend()
    if type(schema) is not dict or hops > _MAX_HOPS:
        return [{}]
    shape = cast(JsonObject, schema)
    shapes = [shape]
    groups = [shape[key] for key in ("anyOf", "oneOf") if key in shape] + [[each] for each in shape.get("allOf", ())]
    if "$ref" in shape:
        groups.append([_target(shape["$ref"], root)])
    for group in groups:
        options = [option for each in group for option in _alternatives(each, root, hops + 1, work)]
        work.spend(len(shapes) * len(options))
        shapes = [_merged(known, option) for known in shapes for option in options]
    return shapes


def _merged(one: JsonObject, other: JsonObject) -> JsonObject:
    both = "properties" in one and "properties" in other
    return one | other | ({"properties": one["properties"] | other["properties"]} if both else {})


def _target(reference: Json, root: JsonObject) -> Json:
    if not isinstance(reference, str) or not (reference == "#" or reference.startswith("#/")):
        return None
    target: Json = root
    for part in unquote(reference).split("/")[1:]:
        key = int(part) if type(target) is list and part.isdecimal() else part.replace("~1", "/").replace("~0", "~")
        target = cast(Json, target)[key] if has(target, key) else None
    return target


def shapes_inside(shapes: list[JsonObject], key: str | int, root: JsonObject) -> list[JsonObject]:
    if isinstance(key, int):
        inner = [_item(shape, key) for shape in shapes if _admits(shape, "array")]
    else:
        objects = [shape for shape in shapes if _admits(shape, "object")]
        named = [shape["properties"][key] for shape in objects if has(shape.get("properties"), key)]
        inner = named or [shape.get("additionalProperties") for shape in objects]
    found = list(islice((shape for schema in inner for shape in shapes_of(schema, root)), _MAX_ALTERNATIVES))
    spend(len(found))
    return found if 0 < len(found) < _MAX_ALTERNATIVES else [{}]


def _item(shape: JsonObject, index: int) -> Json:
    leading: Json = shape.get("prefixItems", shape.get("items"))
    return leading[index] if has(leading, index) else shape.get("items")


def _types(shape: JsonObject) -> Sequence[str]:
    if "type" in shape:
        return [shape["type"]] if isinstance(shape["type"], str) else shape["type"]
    choices = [shape["const"]] if "const" in shape else shape.get("enum", ())
    return [_TYPES[kind] for kind in map(type, choices)]


def _admits(shape: JsonObject, kind: str) -> bool:
    types = _types(shape)
    return not types or kind in types or (kind == "integer" and "number" in types)


def _unquoted(value: Json, shapes: list[JsonObject]) -> Json:
    """A list or an object that was written as JSON text, where text cannot stand. Models often do that."""
    if not isinstance(value, str) or not value.startswith(("[", "{")):
        return value
    kind = "array" if value[0] == "[" else "object"
    if any(_admits(shape, "string") for shape in shapes) or not any(_admits(shape, kind) for shape in shapes):
        return value
    try:
        to_json(data := from_json(value))  # which refuses a number that is not finite
    except ValueError:
        return value
    return data


def _converted(value: Json, shapes: list[JsonObject], spelling: str | None) -> Json:
    if value is None or type(value) not in _TYPES or any(_admits(shape, _TYPES[type(value)]) for shape in shapes):
        return value
    wanted = {kind for shape in shapes for kind in _types(shape)}
    if isinstance(value, str) and "boolean" in wanted and value.lower() in ("true", "false"):
        return value.lower() == "true"
    number = _exact_number(value) if isinstance(value, str) else value
    if type(number) in (int, float) and "number" in wanted:
        return number
    if "integer" in wanted and (type(number) is int or (type(number) is float and _is_whole(number))):
        return int(number)
    return (spelling or json.dumps(value)) if "string" in wanted else value


def _is_whole(number: float) -> bool:
    return number.is_integer() and abs(number) <= 2**53


def _exact_number(text: str) -> int | float | None:
    number = number_in(text)
    try:
        return number if number is not None and Decimal(text) == Decimal(repr(number)) else None
    except ArithmeticError:
        return None


@lru_cache(maxsize=1024)
def _schema_fault(text: str) -> str | None:
    from .validator import schema_errors

    spend(len(text))
    schema = json.loads(text)
    try:
        if error := next(schema_errors(schema), None):
            return next(_explain(error, lambda _: False)).message
    except (TypeError, AttributeError, ValueError):
        return '"$schema" and "$id" must be addresses'
    dangling = dangling_references(schema)
    return next((f'$ref "{shortened(reference)}" must point inside the schema' for _, reference in dangling), None)


def dangling_references(schema: JsonObject) -> Iterator[tuple[Path, str]]:
    return ((path, reference) for path, reference in _references(schema, ()) if _target(reference, schema) is None)


def _references(schema: Json, path: Path) -> Iterator[tuple[Path, str]]:
    for key, value in members(schema):
        yield from [(path, value)] if key == "$ref" and isinstance(value, str) else _references(value, (*path, key))


def expanded_size(schema: JsonObject) -> int:
    """Its parts, were each `$ref` replaced by what it points to. One that leads back to itself counts once."""
    sizes: dict[int, int] = {}

    def size(node: Json) -> int:
        if node.__class__ not in (dict, list):
            return 1
        if id(node) not in sizes:
            sizes[id(node)] = 1
            parts = (_target(each, schema) if key == "$ref" else each for key, each in members(node))
            sizes[id(node)] = 1 + sum(map(size, parts))
        return sizes[id(node)]

    try:
        return size(schema)
    except RecursionError:
        return sys.maxsize


def _distinct(found: Iterator[Fault]) -> Iterator[Fault]:
    seen: set[Fault] = set()
    for fault in found:
        if fault not in seen:
            seen.add(fault)
            yield fault


def _explain(error: Any, excused: Callable[[Any], bool]) -> Iterator[Fault]:
    if excused(error):
        return
    path: Path = tuple(error.absolute_path)
    name, keyword, rule, value = dotted(path) or "the value", error.validator, error.validator_value, error.instance
    if error.context:
        yield from _explain_union(error, path, excused)
    elif keyword == "required":
        yield from (Fault(path, f'"{dotted((*path, key))}" is required', True) for key in rule if key not in value)
    elif keyword == "additionalProperties":
        from .validator import unlisted

        known = error.schema.get("properties", {})
        yield from (unknown_field((*path, key), known) for key in unlisted(value, error.schema))
    elif keyword == "type":
        yield Fault(path, f"{name} must be {_words(_types(error.schema))}, not {described(value)}")
    elif keyword == "pattern" and rule == DECIMAL_TEXT["pattern"]:
        yield Fault(path, f"{name} must be a number such as 12.50, not {described(value)}")
    elif keyword == "enum":
        yield Fault(path, f"{name} must be one of {listed(map(described, rule))}, not {described(value)}")
    else:
        demand = _DEMANDS.get(keyword, f'meet the schema\'s "{keyword}: {{}}"').format(shortened(to_json(rule)))
        yield Fault(path, f"{name} must {demand}" + ("" if type(value) is list else f", not {described(value)}"))


def unknown_field(path: Path, known: Mapping[str, Json]) -> Fault:
    advice = did_you_mean(shortened(str(path[-1])), known) or f" (known: {listed(known)})"
    return Fault(path, f'"{dotted(path)}" is unknown{advice}')


def _explain_union(error: Any, path: Path, excused: Callable[[Any], bool]) -> list[Fault]:
    """The faults of the alternative that came nearest, among those of the value's own type."""
    branches: dict[int, list[Any]] = {}
    for inner in error.context:
        branches.setdefault(inner.relative_schema_path[0] if inner.relative_schema_path else -1, []).append(inner)
    near: list[list[Fault]] = []
    other_types: list[str] = []
    for errors in branches.values():
        wrong = [inner for inner in errors if inner.validator == "type" and not inner.relative_path]
        other_types += [kind for inner in wrong for kind in _types(inner.schema)]
        if not wrong or all(map(excused, wrong)):
            near.append(list(islice((fault for inner in errors for fault in _explain(inner, excused)), MAX_FAULTS + 1)))
    mismatch = Fault(
        path, f"{dotted(path) or 'the value'} must be {_words(other_types)}, not {described(error.instance)}"
    )
    return min(near, key=len, default=[mismatch])


def _words(types: Sequence[str]) -> str:
    return " or ".join(dict.fromkeys(_TYPE_WORDS.get(kind, kind) for kind in types))
