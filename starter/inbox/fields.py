"""A form for a call's arguments, made from its tool's schema, and reading it back."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from ...core.approvals.shown import PlannedCall
from ...core.base.data import Json, JsonObject, to_json
from ...core.base.errors import JalonError
from ...core.base.paths import members
from ...core.schemas.descriptions import with_constraints_described
from .wording import label

_NUMBER = re.compile(r"-?\d{1,100}(\.\d{1,100})?([eE][+-]?\d{1,3})?")
_HINTS = ("description", "format", "minimum", "exclusiveMinimum", "maximum", "exclusiveMaximum", "maxLength")


@dataclass(frozen=True)
class Field:
    name: str
    control: Literal["line", "text", "number", "choice", "json"]
    text: str
    """Its value now, as the control holds it."""
    hint: str = ""
    choices: tuple[tuple[str, str], ...] = ()
    """As JSON, and in words."""
    nullable: bool = False

    def read(self, typed: str) -> Json:
        if self.nullable and not typed.strip():
            return None
        if self.control in ("line", "text"):
            return typed
        if self.control == "number":
            if not _NUMBER.fullmatch(typed := typed.strip()):
                raise JalonError(f"{label(self.name)} must be a number, written like 1250 or 12.50")
            return typed if "." in typed or "e" in typed.lower() else int(typed)  # as text, it loses no digit
        try:
            return json.loads(typed)
        except ValueError as error:
            raise JalonError(f"{label(self.name)} must be JSON: {error}") from None


def fields_of(call: PlannedCall, parameters: JsonObject) -> Iterator[Field]:
    """One that is not known yet starts empty, and stays as it is planned unless something is typed."""
    args = dict(members(call.args))
    properties: JsonObject = parameters.get("properties", {})
    for name in map(str, dict.fromkeys((*properties, *args))):
        schema, nullable = _plain(properties.get(name), parameters)
        known = name in args and name not in call.unknown
        value, limits = args[name] if known else None, {key: schema[key] for key in _HINTS if key in schema}
        hint = with_constraints_described(limits).get("description", "")
        if name in call.unknown:
            hint = f"Not known yet: {call.unknown[name]}. Leave it empty to keep that."
        options: list[Json] = schema.get("enum") or ([True, False] if schema.get("type") == "boolean" else [])
        if options:
            choices = tuple((to_json(each), _in_words(each)) for each in (*options, *[None] * nullable))
            yield Field(name, "choice", to_json(value) if known else "", hint, choices)
        elif schema.get("type") in ("integer", "number"):
            yield Field(name, "number", "" if value is None else str(value), hint, nullable=nullable)
        elif isinstance(value, str) or (value is None and schema.get("type") == "string"):
            text = (value or "").replace("\r\n", "\n").replace("\r", "\n")
            yield Field(name, "text" if "\n" in text or len(text) > 60 else "line", text, hint, nullable=nullable)
        else:
            yield Field(name, "json", json.dumps(value, indent=2, ensure_ascii=False) if known else "", hint)


def changes(fields: list[Field], typed: Mapping[str, str]) -> JsonObject:
    return {each.name: each.read(typed[each.name]) for each in fields if typed.get(each.name, each.text) != each.text}


def _plain(schema: Json, root: JsonObject) -> tuple[JsonObject, bool]:
    """Through a reference and past "or null" to the one kind of value, and whether null is allowed too."""
    found: JsonObject = dict(members(schema))  # pyright: ignore[reportAssignmentType]
    kinds: list[JsonObject] = [each for each in found.get("anyOf", ()) if type(each) is dict]
    others = [each for each in kinds if each.get("type") != "null"]
    if len(others) == 1 or (others and others[0].get("type") == "number"):  # a Decimal is a number, or its text
        found = others[0] | found
    return root.get("$defs", {}).get(found.get("$ref", "").rpartition("/")[2], {}) | found, len(others) < len(kinds)


def _in_words(choice: Json) -> str:
    return {"true": "Yes", "false": "No", "null": "None"}.get(to_json(choice), str(choice))
