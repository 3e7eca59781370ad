"""Finds the mistakes of which JMESPath says nothing: a filter on a field that no element has, and a disguised "no"."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

from jmespath.exceptions import JMESPathError

from ..base.data import Json, JsonObject
from ..base.errors import JalonError
from ..base.paths import Path, described, dotted, has, listed, members
from .evaluation import ERROR, Interpreter, is_true
from .expressions import FROM_JSON, Expression, SyntaxNode, may_be_missing, nodes_of
from .plan import Step
from .references import condition_of, parts_of, texts_in

_COMPARING = ("contains", "starts_with", "ends_with")
_MOST_FIELDS = 100
_FALSE_IN_JSON = ("false", "null", "[]", "{}")
_WRAPPER = "result"
"""The field in which MCP's Python SDK puts a result that is not a mapping."""


def filters_in(template: Json) -> list[Expression]:
    """Its expressions that hold a filter."""
    texts = (text for _, text in texts_in(template) if "[?" in text)
    return [part for text in texts for part in parts_of(text) if not isinstance(part, str) and "[?" in part.text]


def has_filter(step: Step) -> bool:
    templates = filter(None, (step.for_each, step.args, step.description))
    return bool(_in_condition(step)) or any(map(filters_in, templates))


def absent_fields_of(
    step: Step, values: JsonObject, items: Iterable[JsonObject], chosen: Iterable[JsonObject]
) -> tuple[str, ...]:
    """`items` are what each call adds to the scope, and `chosen` those of them that `when` lets through."""
    if not (step.when or has_filter(step)):
        return ()
    items = list(items)
    faults = (
        *_disguised(step.when, (values | item for item in items)),
        *absent_fields(filters_in(step.for_each), [values]),
        *absent_fields(_in_condition(step), (values | item for item in items)),
        *absent_fields(filters_in([step.args, step.description]), (values | item for item in chosen)),
    )
    return tuple(dict.fromkeys(faults))


def _in_condition(step: Step) -> list[Expression]:
    return [condition_of(step.when)] if step.when and "[?" in step.when else []


def _disguised(when: str | None, scopes: Iterable[Mapping[str, Json]]) -> Iterator[str]:
    """A sentence for each path of a condition that counts as true, though what it holds is false or empty."""
    condition = condition_of(when) if when else None
    if not (condition and (paths := list(_tested(condition.tree)))):
        return
    for scope in scopes:
        for path in paths:
            with suppress(JalonError):
                value, name = Interpreter(condition, scope, True).value_of(path, scope), dotted(path["value"])
                if has(value, _WRAPPER) and len(value) == 1 and not is_true(value[_WRAPPER]):
                    yield f"{name} counts as true, though its {_WRAPPER} does not: write {name}.{_WRAPPER}"
                elif isinstance(value, str) and value.strip() in _FALSE_IN_JSON:
                    yield f"{name} is {described(value)}, which as text counts as true: write {FROM_JSON}({name})"


def _tested(condition: SyntaxNode) -> Iterator[SyntaxNode]:
    """The paths that are only asked whether they are true."""
    if condition["type"] == "path":
        yield condition
    elif condition["type"] == "or_expression" and condition["children"][-1]["type"] == "literal":
        return  # `a || false` says that `a` may be missing
    elif condition["type"] in ("and_expression", "or_expression", "not_expression"):
        for child in condition["children"]:
            yield from _tested(child)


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
        conditions = (node["children"][2] for node in nodes_of(expression.tree) if node["type"] == "filter_projection")
        self._tested = {id(path) for condition in conditions for path in _tested(condition)}

    def visit_path(self, node: SyntaxNode, value: Json) -> Json:
        if id(node) in self._tested:
            self._note_path(node, value)
        return super().visit_path(node, value)

    def visit_comparator(self, node: SyntaxNode, value: Json) -> Json:
        self._note(node, value)
        return super().visit_comparator(node, value)

    def visit_function_expression(self, node: SyntaxNode, value: Json) -> Json:
        if node["value"] in _COMPARING:
            self._note(node, value)
        return super().visit_function_expression(node, value)

    def _note(self, node: SyntaxNode, element: Json) -> None:
        for position, side in enumerate(node["children"] if self._in_element else ()):
            if side["type"] == "path" and not may_be_missing(node, position):
                self._note_path(side, element)

    def _note_path(self, node: SyntaxNode, element: Json) -> None:
        path: Path = node["value"]
        in_scope = node["anchor"] == "scope" or (node["anchor"] == "either" and path[0] in self._scope)
        if path and path[0] != ERROR and not in_scope:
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
