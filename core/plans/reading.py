"""Plans from text and data, and back."""

from copy import deepcopy
from dataclasses import replace

from ..base.data import Json, JsonObject, to_json
from ..base.errors import Invalid, JalonError, Problem
from ..base.paths import Path, has, value_at
from ..documents import Document, check_nesting, read_document
from .plan import Plan, Source

_LOCATED_DEPTH = len(("steps", 0, "args", "name"))


def parse_plan(text: str, file: str | None = None) -> Plan:
    """A plan from YAML or JSON, or `Invalid`. It still needs validating against the tools."""
    document = read_document(text, file)
    if has(document.data, "source"):
        raise Invalid([document.problem(("source",), 'unknown key "source"')])
    unprintable = _unprintable(document)
    plan = _build(replace(document, data=_with_untyped_numbers_as_text(document.data, unprintable)))
    source = Source(
        file=file,
        lines=tuple(
            (path, line)
            for path, line in document.lines.items()
            if len(path) <= _LOCATED_DEPTH and (not path or line != document.lines[path[:-1]])
        ),
        spellings=tuple((path, text) for path, text in unprintable.items() if _under(path, "args")),
    )
    return plan.model_copy(update={"source": source})


def plan_from(data: Json) -> Plan:
    """A plan from JSON data, or `Invalid`."""
    try:
        check_nesting(data)
        to_json(data).encode()
    except JalonError as error:
        raise Invalid([Problem(message=str(error))]) from None
    except (TypeError, ValueError) as error:
        raise Invalid([Problem(message=f"a plan holds only JSON data: {error}")]) from None
    return _build(Document(data))


def plan_data(plan: Plan) -> JsonObject:
    """The plan as a person would write it, with no defaults."""
    return plan.model_dump(mode="json", exclude_defaults=True, exclude={"source"})


def plan_yaml(plan: Plan) -> str:
    from ..documents.yaml_text import write_yaml

    return write_yaml(plan_data(plan))


def _build(document: Document) -> Plan:
    def step_at(path: Path) -> str | None:
        if len(path) < 2 or path[0] != "steps" or not isinstance(path[1], int):
            return None
        steps = document.data["steps"]
        if not has(steps, path[1]) or not has(steps[path[1]], "id"):
            return None
        name = steps[path[1]]["id"]
        return name if isinstance(name, str) else document.spelling(*path[:2], "id")

    if type(document.data) is list:
        raise Invalid([document.problem((), 'a plan is a mapping: put this list under "steps:"')])
    return document.build(Plan, step_at)


def _unprintable(document: Document) -> dict[Path, str]:
    """The numbers and booleans that would print otherwise than they were typed."""
    return {
        path: text
        for path, text in document.spellings.items()
        if isinstance(value := value_at(document.data, path), int | float) and to_json(value) != text
    }


def _with_untyped_numbers_as_text(data: Json, unprintable: dict[Path, str]) -> Json:
    """No schema says what an input or an item is. `007` kept as text can still become 7, but not the reverse."""
    untyped = [path for path in unprintable if path[:1] == ("inputs",) or _under(path, "for_each")]
    data = deepcopy(data) if untyped else data
    for path in untyped:
        if not isinstance(value_at(data, path), bool):
            value_at(data, path[:-1])[path[-1]] = unprintable[path]
    return data


def _under(path: Path, step_key: str) -> bool:
    return path[:1] == ("steps",) and path[2:3] == (step_key,)
