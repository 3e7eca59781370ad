"""The keys of configuration, plan and crew files, from `jalon schema`."""

from tests.released.command import answer
from tests.released.workspace import HERE


def lines():
    for kind in ("configuration", "plan", "crew"):
        schema = answer(HERE, f"schema {kind}")
        yield from _keys(kind, schema, schema["$defs"])


def _keys(path, schema, definitions):
    yield path
    if "$ref" in schema:
        yield from _keys(path, definitions[schema["$ref"].rpartition("/")[2]], definitions)
    yield from (f"{path} may be {value!r}" for value in schema.get("enum", ()))
    yield from (f"{path} requires {name}" for name in schema.get("required", ()))
    if isinstance(schema.get("default"), str | int | float):
        yield f"{path} = {schema['default']!r}"
    for choice in (*schema.get("anyOf", ()), *schema.get("oneOf", ())):
        yield from _keys(path, choice, definitions)
    for name, inner in schema.get("properties", {}).items():
        yield from _keys(f"{path}.{name}", inner, definitions)
    for inner in (schema.get("items"), schema.get("additionalProperties")):
        if isinstance(inner, dict):
            yield from _keys(f"{path}.*", inner, definitions)
