"""Evaluates an expression. Where JMESPath would quietly give null, this says what is missing."""

import operator
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any, cast

from jmespath.exceptions import JMESPathError, JMESPathTypeError
from jmespath.visitor import TreeInterpreter
from pydantic_core import from_json

from ..base.content import MCP_TEXT
from ..base.data import Json
from ..base.errors import did_you_mean
from ..base.limits import MAX_ITEMS, MAX_OUTPUT_BYTES, MB
from ..base.paths import Path, described, dotted, has, listed, members, shortened
from ..base.work import Sizes, TooMuchWork, Work, spend
from ..documents.nodes import number_in
from .expressions import (
    FROM_JSON,
    INPUT,
    ITEM,
    BadReference,
    Expression,
    SyntaxNode,
    compared_fields,
    may_be_missing,
    own_fields,
)
from .ordering import amounts_in, exact_sum, sort_keys

ERROR = "error"
"""The one field of a step or an item that failed under `on_error: continue`."""

_STEPS = 3_000_000
_STEPS_A_BYTE = 2
"""Of the data that an expression reads, so that one pass over any output is allowed."""
_MADE_BYTES = 2 * MAX_OUTPUT_BYTES
"""By all the functions of one expression, whose results a projection holds until it ends."""
_TOO_LONG = "it takes too much work: filter the data in a tool, or split the expression over steps"
_BUILDERS = {
    "multi_select_list",
    "multi_select_dict",
    "projection",
    "value_projection",
    "filter_projection",
    "function_expression",
}
"""The nodes that can give more than they were given."""
_IN_ORDER: dict[str, Any] = {"lt": operator.lt, "lte": operator.le, "gt": operator.gt, "gte": operator.ge}
_BY_ORDER: dict[str, Any] = {"sort": sorted, "sort_by": sorted, "min": min, "min_by": min, "max": max, "max_by": max}


class _Missing(BadReference):
    """What `||` can recover from."""


def evaluate(expression: Expression, scope: Mapping[str, Json], as_condition: bool = False) -> Json:
    try:
        return Interpreter(expression, scope, as_condition).value_of(expression.tree, scope)
    except TooMuchWork as error:
        raise TooMuchWork(f"{{{{{shortened(expression.text)}}}}}: {error}") from None
    except JMESPathTypeError as error:
        fault: Any = error  # Its own message holds the whole value, whatever its size.
        cause = f"{fault.function_name}() takes {' or '.join(fault.expected_types)}, not {fault.actual_type}"
    except (BadReference, JMESPathError, TypeError, ValueError, OverflowError) as error:
        cause = shortened(str(error), 3000)
    raise BadReference(f"{{{{{shortened(expression.text)}}}}}: {cause}")


def check_size(size: int) -> None:
    if size > MAX_OUTPUT_BYTES:
        raise TooMuchWork(f"it makes a value over the limit of {MAX_OUTPUT_BYTES // MB} MB: select less")


def is_true(value: Json) -> bool:
    """JMESPath's truth, in which 0 is true."""
    return value is not False and value not in (None, "", [], {})


class Interpreter(TreeInterpreter):
    def __init__(self, expression: Expression, scope: Mapping[str, Json], as_condition: bool) -> None:
        super().__init__()
        self._scope = scope
        self._as_condition = as_condition
        self._in_element = False
        self._outputs: dict[Path, Json] = {}
        self._wants_text = MCP_TEXT in expression.text
        read = (scope.get(str(each.path[0])) for each in expression.reads)
        self._work = Work(
            _STEPS, _TOO_LONG, lambda: _STEPS_A_BYTE * Sizes().of(list({id(v): v for v in read}.values()))
        )
        self._sizes = Sizes(self._work.spend)
        self._made = Work(_MADE_BYTES, _TOO_LONG)

    def visit(self, node: SyntaxNode, *args: Any, **kwargs: Any) -> Json:
        self._work.spend()
        result: Json = getattr(self, f"visit_{node['type']}")(node, *args)
        if node["type"] in _BUILDERS:
            check_size(self._sizes.of(result))
        return result

    def value_of(self, node: SyntaxNode, value: Json) -> Json:
        return self.visit(node, value)

    def visit_path(self, node: SyntaxNode, value: Json) -> Json:
        path: Path = node["value"]
        rooted = node["anchor"] == "scope" or (
            node["anchor"] == "either" and not has(value, path[0]) and path[0] in self._scope
        )
        if rooted and path[0] not in self._scope:
            raise _Missing(f'there is no "{path[0]}" here' + did_you_mean(str(path[0]), self._scope))
        value = self._scope[str(path[0])] if rooted else value
        for position in range(rooted, len(path)):
            if value.__class__ is str and (rooted or not self._in_element):
                value = _data_in(value)
            if has(value, path[position]):
                value = value[path[position]]
            elif (self._in_element and not rooted) or (self._as_condition and path[position:] == (ERROR,)):
                return None
            else:
                raise _Missing(_absence(path[:position], value, path[position], is_step=rooted and position == 1))
        if rooted and path[0] != INPUT and len(path) <= 2 and not self._wants_text:
            if path not in self._outputs:
                self._outputs[path] = _without_text(value)
            return self._outputs[path]
        return value

    def visit_range(self, node: SyntaxNode, value: Json) -> Json:
        value = value if self._in_element else _data_in(value)
        return cast(Json, value)[node["value"]] if type(value) is list else self._not_a("a list", node, value)

    def visit_or_expression(self, node: SyntaxNode, value: Json) -> Json:
        left = self._operand(node, 0, value)
        return left if is_true(left) else self._operand(node, 1, value)

    def visit_function_expression(self, node: SyntaxNode, value: Json) -> Json:
        arguments = [self._operand(node, position, value) for position in range(len(node["children"]))]
        if node["value"] == FROM_JSON:
            self._charge_for(arguments)
            return _parsed(*arguments)
        if node["value"] not in ("length", "type", "not_null", "to_array"):
            self._charge_for(
                arguments, whole=node["value"] in ("to_string", "contains") and arguments[-1].__class__ in (list, dict)
            )
        if node["value"] == "join" and isinstance(arguments[0], str) and arguments[1].__class__ is list:
            check_size(len(arguments[0]) * (len(arguments[1]) - 1))
        result = self._on_spelt_values(node, arguments)
        if result is None:
            result = cast(Any, self)._functions.call_function(node["value"], arguments)
        if result.__class__ in (str, list, dict) and all(result is not each for each in arguments):
            self._made.spend(len(result))
        return result

    def visit_comparator(self, node: SyntaxNode, value: Json) -> Json:
        try:
            left, right = self._operand(node, 0, value), self._operand(node, 1, value)
        except _Missing as error:  # A misspelt field must not pass for a false comparison, even before `||`.
            raise BadReference(str(error)) from None
        if left.__class__ is right.__class__ and left.__class__ in (list, dict):
            self._charge_for([left, right], whole=True)
        if node["value"] in _IN_ORDER and (keys := sort_keys([left, right])):
            return _IN_ORDER[node["value"]](*keys)
        sides = (_number_like(left, right), _number_like(right, left))
        literals = [{"type": "literal", "value": side} for side in sides]
        try:
            return cast(Any, super()).visit_comparator(node | {"children": literals}, value)
        except TypeError:
            raise BadReference(f"{described(left)} and {described(right)} cannot be put in order") from None

    def visit_flatten(self, node: SyntaxNode, value: Json) -> Json:
        elements = self._elements(node, value, list)
        self._work.spend(sum(len(each) if each.__class__ is list else 1 for each in elements or ()))
        return elements and [item for each in elements for item in (each if type(each) is list else [each])]  # pyright: ignore[reportUnknownVariableType]

    def visit_projection(self, node: SyntaxNode, value: Json) -> Json:
        return self._project(node, self._as_data(self._elements(node, value, list), node["children"][1]))

    def visit_value_projection(self, node: SyntaxNode, value: Json) -> Json:
        return self._project(node, self._elements(node, value, dict))

    def visit_filter_projection(self, node: SyntaxNode, value: Json) -> Json:
        if not (elements := self._elements(node, value, list)):
            return elements
        condition = node["children"][2]
        elements = self._as_data(elements, condition) or []
        for name in compared_fields(condition):
            _require(elements, name, f": write '{name}' for text, or $.{name} for a step's output")
        return self._project(node, [each for each in elements if is_true(self._within(condition, each))])

    def _on_spelt_values(self, call: SyntaxNode, arguments: list[Json]) -> Json:
        """A function's result on numbers or moments that are spelt as text. None leaves the call to JMESPath."""
        name, items = call["value"], arguments[0]
        if items.__class__ is not list or not items:
            return None
        if name == "contains" and arguments[1].__class__ in (str, int, float):
            wanted = arguments[1]
            others = [each for each in items if isinstance(each, str) != isinstance(wanted, str)]
            self._work.spend(len(others))
            return any(_number_like(each, wanted) == _number_like(wanted, each) for each in others) or None
        keyed = items
        if name in _BY_ORDER and len(arguments) == 2 and call["children"][1]["type"] == "expref":
            key = call["children"][1]["children"][0]
            keyed = [self.value_of(key, each) for each in items]
        if name not in (*_BY_ORDER, "sum", "avg") or not any(isinstance(each, str) for each in keyed):
            return None
        self._work.spend(len(keyed))
        if name in ("sum", "avg"):
            amounts = amounts_in(keyed)
            return amounts and (exact_sum(amounts) if name == "sum" else float(sum(amounts) / len(amounts)))
        if not (keys := sort_keys(keyed)) or (name.endswith("_by") and keyed is items):
            return None
        found = _BY_ORDER[name](range(len(items)), key=keys.__getitem__)
        return items[found] if isinstance(found, int) else [items[each] for each in found]

    def _charge_for(self, values: list[Json], whole: bool = False) -> None:
        """For work that Python does in one go, on the top level of these values or on the `whole` of them."""
        for each in values:
            if whole:
                self._work.spend(self._sizes.of(each) // 200)
            elif each.__class__ in (list, dict, str):
                self._work.spend(len(each) // (200 if isinstance(each, str) else 10))

    def _as_data(self, elements: list[Json] | None, body: SyntaxNode) -> list[Json] | None:
        """The outputs of a loop, if they are all text and their fields are asked for."""
        if self._in_element or not elements or not own_fields(body) or any(type(each) is not str for each in elements):
            return elements
        return list(map(_data_in, elements))

    def _operand(self, node: SyntaxNode, position: int, value: Json) -> Json:
        try:
            return self.value_of(node["children"][position], value)
        except _Missing:
            if may_be_missing(node, position):
                return None
            raise

    def _elements(self, node: SyntaxNode, value: Json, kind: type) -> list[Json] | None:
        base = self.value_of(node["children"][0], value)
        base = base if self._in_element else _data_in(base)
        if type(base) is not kind:
            return self._not_a("a list" if kind is list else "a mapping", node["children"][0], base)
        self._charge_for([base])
        return [element for _, element in members(base)]

    def _not_a(self, kind: str, node: SyntaxNode, value: Json) -> None:
        if not self._in_element:
            name = dotted(node["value"]) if node["type"] == "path" else ""
            skipped = " (a step that was skipped gives null)" if value is None else ""
            raise _Missing(f"{name or 'the value'} is {described(value)}, not {kind}{skipped}")

    def _project(self, node: SyntaxNode, elements: list[Json] | None) -> Json:
        if not elements:
            return elements
        body = node["children"][1]
        if not self._in_element and body["type"] in ("path", "projection", "filter_projection"):
            for name in own_fields(body):
                _require(elements, name, missing=_Missing)
        return [result for element in elements if (result := self._within(body, element)) is not None]

    def _within(self, node: SyntaxNode, element: Json) -> Json:
        """The elements of a list need not all have the same fields."""
        outer, self._in_element = self._in_element, True
        try:
            return self.value_of(node, element)
        finally:
            self._in_element = outer


def _data_in(value: Json) -> Json:
    """The mapping or list that a text spells in JSON, or else the value."""
    if isinstance(value, str) and value[:100].lstrip().startswith(("{", "[")):
        with suppress(BadReference):
            return _parsed(value)
    return value


def _parsed(text: Json) -> Json:
    if not isinstance(text, str):
        raise BadReference(f"{FROM_JSON}() takes text, not {described(text)}")
    return _parsed_text(text)


@lru_cache(maxsize=2)  # each item of a loop may look into the same text
def _parsed_text(text: str) -> Json:
    spend(len(text) // 20)
    try:
        return from_json(text, allow_inf_nan=False)
    except ValueError as error:
        raise BadReference(f"{described(text)} is not JSON: {error}") from None


def _without_text(output: Json) -> Json:
    """A structured result is passed on as its server gave it, unless the expression names the text beside it."""
    if output.__class__ is list and 0 < len(output) <= MAX_ITEMS and output[0].__class__ is dict:
        spend(len(output) // 10)
        if any(each.__class__ is dict and MCP_TEXT in each for each in output):
            return list(map(_without_text, output))
    elif has(output, MCP_TEXT):
        return {key: each for key, each in members(output) if key != MCP_TEXT}
    return output


def _require(elements: list[Json], name: str, advice: str = "", missing: type[BadReference] = BadReference) -> None:
    if name != ERROR and not any(has(element, name) for element in elements):
        fields = dict.fromkeys(key for element in elements[:100] for key, _ in members(element) if isinstance(key, str))
        raise missing(f'no element has a field "{name}" (their fields: {listed(fields)}){advice}')


def _number_like(value: Json, other: Json) -> Json:
    """An id is often text on one side and a number on the other."""
    number = number_in(value) if isinstance(value, str) and type(other) in (int, float) else None
    return value if number is None else number


def _absence(path: Path, value: Json, key: str | int, is_step: bool) -> str:
    name = dotted(path) or "the value"
    wanted = f'field "{key}"' if isinstance(key, str) else f"item [{key}]"
    if is_step and name not in (INPUT, ITEM):
        if value is None:
            return f'step "{name}" gave null or was skipped, so it has no {wanted}: add a `when`, or a default with ||'
        if has(value, ERROR) and len(value) == 1:
            return f'step "{name}" has no {wanted}, only an error: {described(value[ERROR])}'
    fields = [str(field) for field, _ in members(value)]
    kind = value.__class__
    if kind is dict:
        return f"{name} has no {wanted}{did_you_mean(str(key), fields[:1000])}; its fields: {listed(fields)}"
    if kind is list and isinstance(key, int):
        return f"{name} has no {wanted}: its length is {len(fields)}"
    if kind is list:
        return f"{name} is a list, so it has no {wanted}: write {name}[0].{key} or {name}[*].{key}"
    return f"{name} is {described(value)}, so it has no {wanted}"
