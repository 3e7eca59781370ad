"""Finds a filter that compares a field which no element has. JMESPath makes that an empty list, and says nothing."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

from jmespath.exceptions import JMESPathError

from ..base.data import Json, JsonObject
from ..base.errors import JalonError
from ..base.paths import Path, dotted, has, listed, members
from .evaluation import ERROR, Interpreter
from .expressions import Expression, SyntaxNode, may_be_missing
from .plan import Step
from .references import condition_of, parts_of, texts_in

_COMPARING = ("contains", "starts_with", "ends_with")
_MOST_FIELDS = 100


def filters_in(template: Json) -> list[Expression]:
    """Its expressions that hold a filter."""
    texts = (text for _, text in texts_in(template) if "[?" in text)
    return [part for text in texts for part in parts_of(text) if not isinstance(part, str) and "[?" in part.text]


def has_filter(step: Step) -> bool:
    return bool(_in_condition(step) or filters_in([step.for_each, step.args, step.description]))


def absent_fields_of(
    step: Step, values: JsonObject, items: Iterable[JsonObject], chosen: Iterable[JsonObject]
) -> tuple[str, ...]:
    """`items` are what each call adds to the scope, and `chosen` those of them that `when` lets through."""
    if not has_filter(step):
        return ()
    faults = (
        *absent_fields(filters_in(step.for_each), [values]),
        *absent_fields(_in_condition(step), (values | item for item in items)),
        *absent_fields(filters_in([step.args, step.description]), (values | item for item in chosen)),
    )
    return tuple(dict.fromkeys(faults))


def _in_condition(step: Step) -> list[Expression]:
    return [condition_of(step.when)] if step.when and "[?" in step.when else []


def absent_fields(expressions: Iterable[Expression], scopes: Iterable[Mapping[str, Json]]) -> Iterator[str]:
    """A sentence for each compared field that no element has, in any of the scopes."""
    scopes = list(scopes)
    for expression in expressions:
        found: set[Path] = set()
        lacking: dict[Path, dict[str, None]] = {}
        for scope in scopes:
            # Whoever needs its value reports why it has none.
            with suppress(JalonError, JMESPathError, TypeError, ValueError, OverflowError):
                _Watcher(expression, scope, found, lacking).value_of(expression.tree, scope)
        for path, fields in lacking.items():
            if path not in found:
                yield f'no element has a field "{dotted(path)}" to compare (their fields: {listed(fields)})'


class _Watcher(Interpreter):
    """Notes which of the compared fields it meets and, for the others, what stands in their place."""

    def __init__(
        self, expression: Expression, scope: Mapping[str, Json], found: set[Path], lacking: dict[Path, dict[str, None]]
    ) -> None:
        super().__init__(expression, scope, as_condition=True)
        self._found = found
        self._lacking = lacking

    def visit_comparator(self, node: SyntaxNode, value: Json) -> Json:
        self._note(node, value)
        return super().visit_comparator(node, value)

    def visit_function_expression(self, node: SyntaxNode, value: Json) -> Json:
        if node["value"] in _COMPARING:
            self._note(node, value)
        return super().visit_function_expression(node, value)

    def _note(self, node: SyntaxNode, element: Json) -> None:
        for position, side in enumerate(node["children"] if self._in_element else ()):
            if side["type"] != "path" or side["anchor"] == "scope" or may_be_missing(node, position):
                continue
            path: Path = side["value"]
            if path[0] != ERROR and not (side["anchor"] == "either" and path[0] in self._scope):
                self._follow(path, element)

    def _follow(self, path: Path, value: Json) -> None:
        for depth, key in enumerate(path):
            if has(value, key):
                value = value[key]
            elif isinstance(key, int):  # a short list is not a misspelling
                break
            else:
                fields = self._lacking.setdefault(path, {})
                if len(fields) < _MOST_FIELDS:
                    fields |= dict.fromkeys(dotted((*path[:depth], name)) for name, _ in members(value))
                return
        self._found.add(path)
