"""Making a usable JSON Schema of someone else's faulty one."""

from contextlib import suppress
from copy import deepcopy
from typing import Any

from ..base.data import Json, JsonObject
from ..base.paths import Path, value_at
from .validation import dangling_references, schema_fault

_ROUNDS = 4


def repaired(schema: JsonObject) -> JsonObject:
    """Without the keywords that are at fault, and so no stricter than it was meant to be. A sound one is unchanged."""
    for _ in range(_ROUNDS):
        if not schema_fault(schema):
            return schema
        schema = {key: deepcopy(rule) for key, rule in schema.items() if key not in ("$schema", "$id")}
        for path in _faulty_places(schema):
            with suppress(LookupError, TypeError):  # it went with an earlier fault
                _remove(schema, path)
    return {"type": "object"} if schema_fault(schema) else schema


def _faulty_places(schema: JsonObject) -> list[Path]:
    from .validator import schema_errors

    places: list[Path] = [(*path, "$ref") for path, _ in dangling_references(schema)]
    for error in schema_errors(schema):
        path: list[Any] = list(error.absolute_path)
        while path and isinstance(path[-1], int):
            path.pop()
        places.append(tuple(path))
    return list(dict.fromkeys(places))


def _remove(schema: JsonObject, path: Path) -> None:
    parent: Json = value_at(schema, path[:-1])
    if path[-2:-1] == ("properties",) and parent[path[-1]] != {}:
        parent[path[-1]] = {}  # a property that is badly described is still a property
    else:
        del parent[path[-1]]
