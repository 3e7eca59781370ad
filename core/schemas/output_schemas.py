"""The part of JSON Schema that is safe to constrain a model with."""

from ..base.data import Json, JsonObject, to_json

REFERENCE: JsonObject = {"type": "string", "pattern": r'^[{][{][A-Za-z_][^"\\]*[}][}]$'}
"""A reference standing for a whole value."""
QUOTED_NUMBER: JsonObject = {"type": "string", "pattern": "^-?[0-9]+([.][0-9]+)?$"}
"""Without it, a model that has opened a quote for a number can only go on with a reference, and makes one up."""
DECIMAL_TEXT: JsonObject = {"type": "string", "pattern": r"^\s*[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?\s*$"}
"""A decimal's other spelling. Without its pattern it would admit any text, so a model is not offered it as it is."""

# Ollama's runner crashes on `\d` in a pattern or a large `maxLength`, and llama-server drops the whole constraint.
_KEPT = ("type", "enum", "const", "description")
_MAX_DEPTH = 12


def simplified(schema: JsonObject) -> JsonObject:
    """The shape that a schema describes, with no `$ref`, pattern, format or bound."""
    return _simplify(schema, schema, (), 0)


def _simplify(node: Json, root: JsonObject, followed: tuple[str, ...], depth: int) -> JsonObject:
    if type(node) is not dict or depth > _MAX_DEPTH:
        return {}
    schema: JsonObject = {**node}
    if schema in (REFERENCE, QUOTED_NUMBER):  # the only patterns that a model is sent
        return schema
    if pointer := schema.pop("$ref", None):
        target = {} if pointer in followed else _at(root, pointer)
        return _simplify(target | schema, root, (*followed, pointer), depth)
    if len(schema.get("allOf", ())) == 1:
        only = _simplify(schema.pop("allOf")[0], root, followed, depth)
        return _simplify(only | schema, root, followed, depth)

    def inner(child: Json) -> JsonObject:
        return _simplify(child, root, followed, depth + 1)

    shape = {key: schema[key] for key in _KEPT if key in schema}
    branches = {key: schema[key] for key in ("allOf", "anyOf", "oneOf") if schema.get(key)}
    # Providers take no choice at the top of a schema.
    if "properties" in schema or (depth == 0 and shape.get("type") == "object" and branches):
        fields = {name: inner(field) for name, field in schema.get("properties", {}).items() if name != "$ref"}
        shape |= {"type": shape.get("type", "object"), "properties": fields}
        shape["required"] = [name for name in schema.get("required", ()) if name in fields]
        for key, listed in branches.items():
            _add_fields(shape, [inner(branch) for branch in listed], all_hold=key == "allOf")
    elif choices := schema.get("anyOf") or schema.get("oneOf"):
        kind = {key: shape[key] for key in ("type",) if key in shape}
        shape["anyOf"] = [kind | inner(choice) for choice in choices if choice != DECIMAL_TEXT]
    if "additionalProperties" in schema:
        others = schema["additionalProperties"]
        shape["additionalProperties"] = others if isinstance(others, bool) else inner(others)
    if "items" in schema or shape.get("type") == "array":
        shape["items"] = inner(schema.get("items"))
    return shape


def _add_fields(shape: JsonObject, branches: list[JsonObject], *, all_hold: bool) -> None:
    """Gives an object the fields of its branches. Which of them go together is left to the full schema's check."""
    kinds: dict[str, list[JsonObject]] = {}
    for branch in branches:
        for name, field in branch.get("properties", {}).items():
            if name not in shape["properties"] and field not in kinds.setdefault(name, []):
                kinds[name].append(field)
    for name, fields in kinds.items():
        shape["properties"][name] = fields[0] if all_hold or len(fields) == 1 else {"anyOf": fields}
        if (any if all_hold else all)(name in branch.get("required", ()) for branch in branches):
            shape["required"].append(name)


def is_loose(shape: JsonObject) -> bool:
    """Whether a simplified schema admits, somewhere, a value of any type or a field of any name."""
    if not shape.keys() & {"type", "enum", "const", "anyOf"}:
        return True
    if _lists_no_fields(shape) or shape.get("additionalProperties", False) is not False:
        return True
    inside = [
        *shape.get("properties", {}).values(),
        *shape.get("anyOf", ()),
        *([shape["items"]] if "items" in shape else ()),
    ]
    return any(map(is_loose, inside))


def opened(shape: JsonObject) -> JsonObject:
    """Says outright that an object with no listed fields may have any. Servers would otherwise allow only `{}`."""
    shape = shape | {"additionalProperties": True} if _lists_no_fields(shape) else {**shape}
    if "properties" in shape:
        shape["properties"] = {name: opened(field) for name, field in shape["properties"].items()}
    if "anyOf" in shape:
        shape["anyOf"] = [opened(choice) for choice in shape["anyOf"]]
    return shape | {
        key: opened(shape[key]) for key in ("items", "additionalProperties") if type(shape.get(key)) is dict
    }


def _lists_no_fields(shape: JsonObject) -> bool:
    kind = shape.get("type", "")
    return "object" in kind and not shape.keys() & {"properties", "additionalProperties", "anyOf", "enum", "const"}


def _at(root: JsonObject, pointer: str) -> JsonObject:
    """What a local `$ref` points to. Any other stands for any value."""
    node: Json = root
    try:
        for part in pointer.split("/")[1:]:
            node = node[part.replace("~1", "/").replace("~0", "~")]
        return {**node} if pointer.startswith("#") else {}
    except (LookupError, TypeError):
        return {}


def record(required: JsonObject, optional: JsonObject | None = None) -> JsonObject:
    """A closed object. A constrained model writes the fields in this order."""
    fields = required | (optional or {})
    return {"type": "object", "properties": fields, "required": list(required), "additionalProperties": False}


def type_of(shape: JsonObject) -> str:
    """A simplified schema in a few words, for a prompt: `{id: string, tags?: [string]}`."""
    if "anyOf" in shape:
        return " | ".join(dict.fromkeys(map(type_of, shape["anyOf"])))
    if "enum" in shape or "const" in shape:
        return " | ".join(map(to_json, shape.get("enum") or [shape.get("const")]))
    if fields := shape.get("properties"):
        marks = {name: "" if name in shape["required"] else "?" for name in fields}
        return "{" + ", ".join(f"{name}{marks[name]}: {type_of(field)}" for name, field in fields.items()) + "}"
    if "items" in shape:
        return f"[{type_of(shape['items'])}]"
    kind: str | list[str] = shape.get("type", "any")
    return kind if isinstance(kind, str) else " | ".join(kind)
