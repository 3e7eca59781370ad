"""Evaluates a rule's `when`.

It is the language of plans, made strict: a missing value or a wrong type is an error, never merely false, and numbers
are exact decimals.
"""

import operator
from collections.abc import Callable, Mapping
from decimal import Context, Decimal, Inexact, Overflow
from functools import lru_cache, reduce
from typing import Any, cast

from jmespath.exceptions import JMESPathError
from jmespath.functions import Functions

from ..base.data import Json
from ..base.errors import JalonError
from ..base.paths import dotted, has, members
from ..plans.expressions import SyntaxNode, may_be_missing
from ..plans.references import condition_of

UNKNOWN: Any = object()
"""Stands for a value that an unfinished step will give."""

_EXACT = Context(prec=1_000, traps=[Inexact, Overflow])
_ORDERS: dict[str, Callable[[Any, Any], bool]] = {
    "lt": operator.lt,
    "lte": operator.le,
    "gt": operator.gt,
    "gte": operator.ge,
}
_KINDS: dict[type, str] = {Decimal: "a number", str: "text", bool: "true or false", list: "a list", dict: "a mapping"}
_ARITHMETIC: dict[str, Callable[[list[Decimal]], Decimal]] = {
    "sum": lambda numbers: reduce(_EXACT.add, numbers, Decimal()),
    "avg": lambda numbers: reduce(_EXACT.add, numbers, Decimal()) / len(numbers),
    "min": min,
    "max": max,
}
_ROUNDING: dict[str, Callable[[Decimal], Decimal]] = {
    "abs": Decimal.copy_abs,
    "ceil": lambda number: number.to_integral_value("ROUND_CEILING"),
    "floor": lambda number: number.to_integral_value("ROUND_FLOOR"),
}
_FUNCTIONS: Any = Functions()


class RuleError(JalonError):
    """A condition cannot be evaluated. The message holds no value, since a model may be told of it."""


class _Missing(RuleError):
    pass


class NotYetKnown(Exception):
    """A condition depends on a value that is `UNKNOWN`."""


class SharedScope(dict[str, Json]):
    """The scope of one call, in which a total that many rules ask for is worked out once."""

    def __init__(self, names: Mapping[str, Json]) -> None:
        super().__init__(names)
        self.results: dict[str, Json] = {}


def exact(data: Json) -> Json:
    """The data with a Decimal for each number."""
    if type(data) in (int, float):
        return Decimal(repr(data))
    if type(data) is dict:
        return {key: exact(each) for key, each in members(data)}
    return [exact(each) for _, each in members(data)] if type(data) in (list, tuple) else data


def matches(when: str, scope: Mapping[str, Json]) -> bool:
    """`scope` is `exact`. Raises RuleError or NotYetKnown."""
    return _truth(_value(_parsed(when), scope, scope))


@lru_cache(maxsize=4_096)
def _parsed(when: str) -> SyntaxNode:
    """Each call of a function gets a key, which is the same for calls that are written alike. Literals become exact."""

    def keyed(node: SyntaxNode) -> SyntaxNode:
        key = {"key": repr(node)} if node["type"] == "function_expression" else {}
        value = {"value": exact(node["value"])} if node["type"] == "literal" else {}
        return {**node, **key, **value, "children": [keyed(child) for child in node["children"]]}

    return keyed(condition_of(when).tree)


def _value(node: SyntaxNode, current: Json, scope: Mapping[str, Json]) -> Json:
    children: list[SyntaxNode] = node["children"]
    match node["type"]:
        case "path":
            return _at(node["value"], scope if node["anchor"] == "scope" else current)
        case "literal":
            return node["value"]
        case "identity":
            return current
        case "comparator":
            return _compared(node["value"], _operand(node, 0, current, scope), _operand(node, 1, current, scope))
        case "and_expression":
            left = _value(children[0], current, scope)
            return _value(children[1], current, scope) if _truth(left) else left
        case "or_expression":
            left = _operand(node, 0, current, scope)
            return left if _truth(left) else _value(children[1], current, scope)
        case "not_expression":
            return not _truth(_value(children[0], current, scope))
        case "subexpression" | "pipe":
            return _value(children[1], _value(children[0], current, scope), scope)
        case "function_expression" if current is scope and isinstance(scope, SharedScope):
            if node["key"] not in scope.results:
                scope.results[node["key"]] = _called(node["value"], _operands(node, current, scope))
            return scope.results[node["key"]]
        case "function_expression":
            return _called(node["value"], _operands(node, current, scope))
        case "multi_select_list":
            return _operands(node, current, scope)
        case "range":
            return _elements(current)[node["value"]]
        case "flatten":
            lists = _elements(_value(children[0], current, scope))
            return [item for each in lists for item in (_elements(each) if type(each) is list else [each])]
        case "projection" | "filter_projection" | "value_projection" as kind:
            elements = _elements(_value(children[0], current, scope), dict if kind == "value_projection" else list)
            if kind == "filter_projection":
                elements = [each for each in elements if _truth(_value(children[2], each, scope))]
            return [_value(children[1], each, scope) for each in elements]
        case _:
            raise RuleError("a rule cannot build a mapping or pass an expression: use a `function`")


def _operands(node: SyntaxNode, current: Json, scope: Mapping[str, Json]) -> list[Json]:
    return [_operand(node, position, current, scope) for position in range(len(node["children"]))]


def _operand(node: SyntaxNode, position: int, current: Json, scope: Mapping[str, Json]) -> Json:
    """A comparison with null, and a default after ||, are how a rule says that a value may be missing."""
    operand = node["children"][position]
    try:
        return _value(operand, current, scope)
    except _Missing:
        if operand["type"] == "path" and may_be_missing(node, position):
            return None
        raise


def _at(path: tuple[str | int, ...], value: Json) -> Json:
    for key in path:
        if not has(_known(value), key):
            raise _Missing(f"{dotted(path)} is missing")
        value = value[key]
    return _known(value)


def _known(value: Json) -> Json:
    if value is UNKNOWN:
        raise NotYetKnown
    return value


def _whole(value: Json) -> Json:
    for _, part in () if type(value) in (Decimal, str) else members(_known(value)):
        _whole(part)
    return value


def _elements(value: Json, kind: type = list) -> list[Json]:
    if type(value) is not kind:
        raise RuleError(f"it needs {_KINDS[kind]}, and has {_kind(value)}")
    return [_known(each) for _, each in members(value)]


def _truth(value: Json) -> bool:
    return value is not False and value not in (None, "", [], {})


def _kind(value: Json) -> str:
    return _KINDS.get(value.__class__, "null")


def _compared(comparison: str, left: Json, right: Json) -> bool:
    alike = type(left) is type(right)
    if comparison in ("eq", "ne") and (alike or left is None or right is None):
        return (_whole(left) == _whole(right)) == (comparison == "eq")
    if alike and type(left) in (Decimal, str):
        return _ORDERS[comparison](left, right)
    raise RuleError(f"it compares {_kind(left)} with {_kind(right)}")


def _called(name: str, arguments: list[Json]) -> Json:
    first = arguments[0]
    if name == "length" and type(first) is list:
        return Decimal(len(_elements(first)))
    try:
        if name in _ARITHMETIC:
            return _ARITHMETIC[name]([_number(name, each) for each in _elements(first)])
        if name in _ROUNDING:
            return _ROUNDING[name](_number(name, first))
        if name == "to_number" and type(first) in (str, Decimal) and (number := Decimal(cast(str, first))).is_finite():
            return number
        return exact(_FUNCTIONS.call_function(name, _whole(arguments)))
    except (JMESPathError, ArithmeticError, TypeError, ValueError):
        raise RuleError(f"{name}() cannot take {' and '.join(map(_kind, arguments))} such as it was given") from None


def _number(function: str, value: Json) -> Decimal:
    if not isinstance(value, Decimal):
        raise RuleError(f"{function}() takes numbers, and was given {_kind(value)}")
    return value
