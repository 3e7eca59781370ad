"""A schema gives each field one name, and pydantic may take it under several."""

from collections.abc import Mapping
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from pydantic import AliasChoices, BaseModel
from pydantic.fields import FieldInfo

from ...core.base.data import Json, JsonObject


def aliases_of(field: FieldInfo) -> list[str]:
    """The first is the one that a schema has."""
    alias = field.validation_alias
    return [each for each in (alias.choices if isinstance(alias, AliasChoices) else [alias]) if isinstance(each, str)]


def respelt(given: JsonObject, fields: Mapping[str, tuple[list[str], Any]]) -> JsonObject:
    """With the names of the schema. `fields` gives, for each of those, its other names and its type."""
    absent = {other: name for name, (others, _) in fields.items() if name not in given for other in others}
    found: JsonObject = {}
    for key, value in given.items():
        name = absent[key] if key in absent and key not in fields and absent[key] not in found else key
        found[name] = _inside(value, fields[name][1]) if name in fields else value
    return found


def _inside(value: Json, hint: Any) -> Json:
    if value.__class__ not in (dict, list):
        return value
    origin, parts = get_origin(hint), [part for part in get_args(hint) if part not in (NoneType, ...)]
    if origin is Annotated or (origin in (Union, UnionType) and len(parts) == 1):
        return _inside(value, parts[0])
    if value.__class__ is list:
        return [_inside(each, parts[0]) for each in value] if len(parts) == 1 else value
    if origin in (dict, Mapping) and parts:
        return {key: _inside(each, parts[-1]) for key, each in value.items()}
    if origin is None and isinstance(hint, type) and issubclass(hint, BaseModel):
        by_name = hint.model_config.get("validate_by_name") or hint.model_config.get("populate_by_name")
        named = (
            ([*aliases_of(field), *[name] * bool(by_name)] or [name], field)
            for name, field in hint.model_fields.items()
        )
        return respelt(value, {names[0]: (names[1:], field.annotation) for names, field in named})
    return value
