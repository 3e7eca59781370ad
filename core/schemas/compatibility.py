"""Whether a tool that has changed still means what it did when a run started."""

from ..base.data import Json, JsonObject
from ..base.paths import Path, dotted, members
from ..base.tools import ToolSpec
from .canonical import same
from .validation import shapes_inside, shapes_of

_MAX_DEPTH = 8


def incompatibility(old: ToolSpec, new: ToolSpec) -> str | None:
    """Why a run that was planned and approved for `old` must not call `new`.

    Wording, new optional parameters and other bounds or types are no reason: each call is validated as it is made.
    """
    if old.read_only and not new.read_only:
        return "it now writes"
    if old.idempotent and not (new.idempotent or new.read_only):
        return "it is no longer idempotent"
    if new.confirm and not old.confirm:
        return "it now needs confirming"

    def compare(before: list[JsonObject], after: list[JsonObject], path: Path) -> str | None:
        if len(path) > _MAX_DEPTH:
            return None
        had, has = _fields(before), _fields(after)
        if needed := sorted(_required(after) - _required(before)):
            return f'it now requires "{dotted((*path, needed[0]))}"'
        for name, field in had.items():
            if name not in has:
                return f'it no longer takes "{dotted((*path, name))}"'
            if "default" in field and not ("default" in has[name] and same(field["default"], has[name]["default"])):
                return f'the default of "{dotted((*path, name))}" is different'
        for key in (*had, *([0] if any("items" in shape for shape in before) else [])):
            inner = shapes_inside(before, key, old.parameters), shapes_inside(after, key, new.parameters)
            if reason := compare(*inner, (*path, key)):
                return reason
        return None

    return compare(shapes_of(old.parameters, old.parameters), shapes_of(new.parameters, new.parameters), ())


def _fields(shapes: list[JsonObject]) -> dict[str, JsonObject]:
    fields: list[tuple[Json, Json]] = [each for shape in shapes for each in members(shape.get("properties"))]
    return {name: field if type(field) is dict else {} for name, field in fields}


def _required(shapes: list[JsonObject]) -> set[str]:
    """By every object that the value may be."""
    lists = [set(shape.get("required", ())) for shape in shapes if "properties" in shape]
    return lists[0].intersection(*lists) if lists else set()
