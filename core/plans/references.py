"""References: `{{ JMESPath }}` over the outputs of steps, the run's `input` and a `for_each`'s `item`."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress

from ..base.data import Json, to_json
from ..base.paths import Path, members, shortened
from ..base.work import Sizes, weigh
from .evaluation import check_size, evaluate, is_true
from .expressions import INPUT, ITEM, QUOTED, BadReference, Expression, compiled
from .plan import Step

OUTPUT = "output"
"""In a poll's condition: what its read has just given."""

__all__ = ["INPUT", "ITEM", "OUTPUT", "BadReference", "holds", "is_reference", "names_in", "resolve", "sources"]

_BRACE = re.compile(rf"{QUOTED}|[{{}}]", re.DOTALL)
_LONE_AND_SIMPLE = re.compile(r"\{\{([^{}'\"`]*)\}\}")


def resolve(template: Json, scope: Mapping[str, Json]) -> Json:
    """The template with its references filled in. What they bring is never read for references again."""
    return filled(template, lambda expression: evaluate(expression, scope))


def filled(template: Json, value_of: Callable[[Expression], Json]) -> Json:
    """Raises TooMuchWork if its references together bring more than a value may hold."""
    weigh(template)
    if is_reference(template):
        return _resolved(template, value_of)
    sizes, total = Sizes(), 0

    def counted(expression: Expression) -> Json:
        nonlocal total
        total += sizes.of(value := value_of(expression))
        check_size(total)
        return value

    return _resolved(template, counted)


def _resolved(template: Json, value_of: Callable[[Expression], Json]) -> Json:
    if type(template) is dict:
        return {_render(str(key), value_of): _resolved(value, value_of) for key, value in members(template)}
    if type(template) in (list, tuple):
        return [_resolved(value, value_of) for _, value in members(template)]
    if not isinstance(template, str):
        return template
    match parts_of(template):
        case [Expression() as expression]:
            return value_of(expression)
        case _:
            return _render(template, value_of)


def holds(when: str, scope: Mapping[str, Json]) -> bool:
    return is_true(evaluate(condition_of(when), scope, as_condition=True))


def names_in(template: Json) -> set[str]:
    """The steps, `input` and `item` that a template reads. An unreadable reference reads nothing."""
    return set(_names(template))


def sources(step: Step) -> tuple[str, ...]:
    """The steps that a step reads, and `input` if it does, in the order in which it names them."""
    names = [name for template in (step.args, step.description, step.for_each) if template for name in _names(template)]
    if step.when is not None:
        with suppress(BadReference):
            names += [str(read.path[0]) for read in condition_of(step.when).reads]
    if step.until is not None:
        with suppress(BadReference):
            names += [str(read.path[0]) for read in condition_of(step.until).reads if read.path[0] != OUTPUT]
    return tuple(name for name in dict.fromkeys(names) if name != ITEM)


def is_reference(value: Json) -> bool:
    """Whether a value is one reference and nothing else, and so may turn out to be of any type."""
    if not isinstance(value, str) or not value.startswith("{{"):
        return False
    try:
        return _end_of_reference(value, 0) == len(value)
    except BadReference:
        return False


def texts_in(template: Json, path: Path = ()) -> list[tuple[Path, str]]:
    """Each text that holds a reference, keys included, with its place."""
    if isinstance(template, str):
        return [(path, template)] if "{{" in template else []
    found: list[tuple[Path, str]] = []
    for key, value in members(template):
        if isinstance(key, str) and "{{" in key:
            found.append(((*path, key), key))
        if value:
            found += texts_in(value, (*path, key))
    return found


def parts_of(text: str) -> list[str | Expression]:
    if lone := _LONE_AND_SIMPLE.fullmatch(text):
        return [compiled(lone[1].strip())]
    return [compiled(part.strip()) if is_expression else part for part, is_expression in _split(text)]


def condition_of(when: str) -> Expression:
    """A condition needs no braces, but people write `{{a > 3}}` and `{{a}} > 3` too."""
    parts = list(_split(when.strip()))
    text = "".join(f"({part})" if is_expression and len(parts) > 1 else part for part, is_expression in parts)
    if any("{{" in literal for literal in re.findall(QUOTED, when)):
        raise BadReference(f"\"{shortened(when)}\" has a reference inside quotes: write it bare, as in a.b == 'x'")
    return compiled(text.strip())


def _names(template: Json) -> list[str]:
    names: list[str] = []
    for _, text in texts_in(template):
        try:
            expressions = [part for part in parts_of(text) if not isinstance(part, str)]
        except BadReference:
            continue
        names += [str(read.path[0]) for expression in expressions for read in expression.reads]
    return names


def _render(text: str, value_of: Callable[[Expression], Json]) -> str:
    if "{{" not in text:
        return text
    values = (part if isinstance(part, str) else value_of(part) for part in parts_of(text))
    return "".join(value if isinstance(value, str) else to_json(value) for value in values)


def _split(text: str) -> Iterator[tuple[str, bool]]:
    position = 0
    while (start := text.find("{{", position)) >= 0:
        if start > position:
            yield text[position:start], False
        position = _end_of_reference(text, start)
        yield text[start + 2 : position - 2], True
    if position < len(text):
        yield text[position:], False


def _end_of_reference(text: str, start: int) -> int:
    """An expression may hold braces of its own, bare or in quotes."""
    depth = 0
    for token in _BRACE.finditer(text, start + 2):
        if depth == 0 and text.startswith("}}", token.start()):
            return token.start() + 2
        depth += (token[0] == "{") - (token[0] == "}")
    shown = shortened(text[start:])
    raise BadReference(f'"{shown}" is never closed with }}}}: for literal braces, write ' + "{{ '{{' }}")
