"""Compiles JMESPath as people type it, and finds what an expression reads.

The tree is JMESPath's own, but for one kind of node: a run of fields and indexes is folded into a `path`. That is
what lets a missing field be reported by its whole name, before a run or during it.
"""

import json
import re
from collections.abc import Iterator
from functools import lru_cache, reduce
from typing import Any, ClassVar, NamedTuple, TypeAlias, cast

from jmespath.exceptions import JMESPathError
from jmespath.functions import Functions
from jmespath.parser import Parser

from ..base.errors import JalonError, did_you_mean
from ..base.paths import Path, shortened
from ..documents.nodes import number_in

SyntaxNode: TypeAlias = Any
"""A dict with a `type`, `children` and often a `value`."""

INPUT = "input"
ITEM = "item"
FROM_JSON = "from_json"
"""The one function that JMESPath lacks."""
CONSTANTS = {"true": True, "false": False, "null": None}
QUOTED = r"""'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+"|`(?:[^`\\]++|\\.)*+`"""

_ROOT = "\0"
"""Marks a name that was written `$.name`, which JMESPath's own grammar lacks."""
_NAME = r"\w[\w\u0300-\u036f-]*"
_PLAIN_PATH = re.compile(r"[A-Za-z_]\w*(?:\.[A-Za-z_]\w*|\[\d{1,9}\])*", re.ASCII)
_KEY = re.compile(r"\w+")
_TOKEN = re.compile(
    rf"""\$\.(?P<root>{_NAME}|"[^"\\]*")
    | (?P<equals>[=!]=\s*)(?P<text>"[^"\\]*")(?!\s*[.\[])
    | {QUOTED} | \[[\s0-9:-]*\]
    | (?P<dot>\.\s*)(?P<field>{_NAME})
    | (?P<number>-?[0-9]+(?:\.[0-9]+)?)(?![\w.\[-])
    | (?P<name>{_NAME})(?P<colon>\s*:)?""",
    re.VERBOSE | re.DOTALL,
)
_CHAINS = {"subexpression", "projection", "filter_projection", "value_projection", "flatten", "pipe"}
"""The first child of these reads the current value, and the others read what it gave."""
_MAX_LENGTH = 10_000
_MAX_DEPTH = 100
_ADVICE = (
    (r"\b(?:and|or|not)\s", "write &&, || and ! for and, or and not"),
    (r"(?<![=!<>])=(?!=)", "compare with =="),
    (r"\s[-+*/]\s|\+", "JMESPath has no arithmetic, but it has sum(), avg() and join()"),
    (r"\w\s+\w", 'put text in single quotes, and a name that holds spaces in double quotes: "my step".id'),
    (r"", "for literal braces, write {{ '{{' }}"),
)


class BadReference(JalonError):
    """A reference that cannot be read, or that leads nowhere."""


class PathRead(NamedTuple):
    """A plain path from the scope: a step's id, `input` or `item`, then fields and indexes."""

    path: Path
    optional: bool
    """The expression has a use for its absence, as in `a.b || 'default'`."""


class Expression(NamedTuple):
    text: str
    tree: SyntaxNode
    reads: tuple[PathRead, ...]
    compared: tuple[str, ...]
    """Fields of a filter's elements that it compares with each other. One of them may be meant as a step."""


class _Parser(Parser):
    # JMESPath reads `!a.b` as `(!a).b`, which is always null. Nobody means that.
    BINDING_POWER: ClassVar[dict[str, int]] = {**Parser.BINDING_POWER, "not": 8}  # pyright: ignore[reportIncompatibleVariableOverride]
    _CACHE: ClassVar[dict[str, Any]] = {}


@lru_cache(maxsize=32_768)
def compiled(text: str) -> Expression:
    # Nearly every reference is a plain path, which needs no parser.
    if _PLAIN_PATH.fullmatch(text) and (keys := _KEY.findall(text))[0].lower() not in CONSTANTS:
        path: Path = tuple([int(key) if key.isdigit() else key for key in keys])
        return Expression(text, _path(path, "scope"), (PathRead(path, False),), ())
    try:
        tree = _parse(text)
    except (JMESPathError, RecursionError, ValueError):
        advice = next(advice for pattern, advice in _ADVICE if re.search(pattern, re.sub(QUOTED, "x", text)))
        raise BadReference(f'"{shortened(text)}" is not a JMESPath expression: {advice}') from None
    compared = _anchor(tree)
    reads = tuple(_reads(tree, optional=False))
    if not all(read.path and isinstance(read.path[0], str) for read in reads):
        raise BadReference(f'"{shortened(text)}" must start from the id of a step, "input" or "item"')
    return Expression(text, tree, reads, compared)


def heads(node: SyntaxNode) -> Iterator[SyntaxNode]:
    """The paths that start from the same value as `node` does."""
    if node["type"] in ("path", "identity"):
        yield node
    elif node["type"] != "expref":
        for child in node["children"][:1] if node["type"] in _CHAINS else node["children"]:
            yield from heads(child)


def own_fields(node: SyntaxNode) -> list[str]:
    """The fields that `node` reads from an element, unless it says so with `@`."""
    paths = (head["value"] for head in heads(node) if head["type"] == "path" and head["anchor"] is None)
    return [path[0] for path in paths if isinstance(path[0], str)]


def compared_fields(condition: SyntaxNode) -> Iterator[str]:
    if condition["type"] in ("and_expression", "or_expression", "not_expression"):
        for child in condition["children"]:
            yield from compared_fields(child)
    elif condition["type"] == "comparator" or condition.get("value") in ("contains", "starts_with", "ends_with"):
        sides = [own_fields(side) for side in condition["children"]]
        if len(sides) == 2 and all(sides):
            yield from sides[0] + sides[1]


def may_be_missing(node: SyntaxNode, position: int) -> bool:
    """Whether this operand is being tested for absence."""
    operands = node["children"]
    if node["type"] == "or_expression" or (node["type"] == "function_expression" and node["value"] == "not_null"):
        return position < len(operands) - 1
    return node["type"] == "comparator" and any(
        side["type"] == "literal" and side["value"] is None for side in operands
    )


def _parse(text: str) -> SyntaxNode:
    if len(text) > _MAX_LENGTH:
        raise BadReference(f'"{shortened(text)}" is longer than {_MAX_LENGTH:,} characters: split it over steps')
    # Alone, a number can only be meant as the step of that id.
    standard = json.dumps(text) if text.isdecimal() else _TOKEN.sub(_standard, text)
    return _fold(cast(Any, _Parser().parse(standard)).parsed, depth=0)


def _standard(token: re.Match[str]) -> str:
    """One token, in the spelling that JMESPath wants."""
    if token["root"]:
        return json.dumps(_ROOT + token["root"].strip('"'))
    if token["text"]:
        return token["equals"] + "`" + token["text"].replace("`", "\\`") + "`"
    if token["number"]:
        return f"`{json.dumps(number_in(token['number']))}`"
    if not (name := token["name"] or token["field"]):
        return token[0]
    if token["name"] and name.lower() in CONSTANTS and not token["colon"]:
        return f"`{name.lower()}`"
    return (token["dot"] or "") + (name if _PLAIN_PATH.fullmatch(name) else json.dumps(name)) + (token["colon"] or "")


def _path(path: Path, anchor: str | None = None) -> SyntaxNode:
    """`anchor` is where it starts: at the `scope`, at the `element`, at `either`, or by default where it stands."""
    return {"type": "path", "value": path, "anchor": anchor, "children": []}


def _fold(node: SyntaxNode, depth: int) -> SyntaxNode:
    if depth > _MAX_DEPTH:
        raise BadReference(f"an expression is nested more than {_MAX_DEPTH} deep: split it over steps")
    match node["type"]:
        case "field" if node["value"].startswith(_ROOT):
            return _path((node["value"].removeprefix(_ROOT),), "scope")
        case "field" | "index":
            return _path((node["value"],))
        case "current":
            return _path((), "element")
        case "slice":
            return {"type": "range", "value": slice(*node["children"]), "children": []}
        case "subexpression" | "index_expression":
            return reduce(_join, [_fold(child, depth + 1) for child in node["children"]])
        case kind:
            if kind == "function_expression":
                _check_call(node["value"], len(node["children"]))
            return node | {"children": [_fold(child, depth + 1) for child in node["children"]]}


def _join(left: SyntaxNode, right: SyntaxNode) -> SyntaxNode:
    if left["type"] == right["type"] == "path" and right["anchor"] is None:
        return _path(left["value"] + right["value"], left["anchor"])
    if left["type"] == "identity" and right["type"] == "path":
        return right
    if right["type"] in _CHAINS:
        return right | {"children": [_join(left, right["children"][0]), *right["children"][1:]]}
    return {"type": "subexpression", "children": [left, right]}


def _check_call(name: str, count: int) -> None:
    table = cast(dict[str, Any], cast(Any, Functions).FUNCTION_TABLE)
    table = table | {FROM_JSON: table["to_string"]}
    if name not in table:
        raise BadReference(f'JMESPath has no function "{name}"' + did_you_mean(name, table))
    signature = table[name]["signature"]
    if count < len(signature) or (count > len(signature) and not signature[-1].get("variadic")):
        raise BadReference(f"{name}() takes {len(signature)} argument(s), not {count}")


def _anchor(tree: SyntaxNode) -> tuple[str, ...]:
    """Says where each path starts, and returns the fields that filters compare with each other."""
    for head in heads(tree):
        head.update(_path(head.get("value", ()), "scope"))
    conditions = [node["children"][2] for node in nodes_of(tree) if node["type"] == "filter_projection"]
    for head in (head for condition in conditions for head in heads(condition)):
        if head["type"] == "path" and head["anchor"] is None and head["value"][0] in (INPUT, ITEM):
            head["anchor"] = "either"
    return tuple(name for condition in conditions for name in compared_fields(condition))


def nodes_of(node: SyntaxNode) -> Iterator[SyntaxNode]:
    yield node
    for child in node["children"]:
        yield from nodes_of(child)


def _reads(node: SyntaxNode, optional: bool) -> Iterator[PathRead]:
    if node.get("anchor") == "scope":
        yield PathRead(node["value"], optional)
    elif node.get("anchor") == "either" and node["value"][0] == INPUT:
        yield PathRead(node["value"], optional=True)
    inherited = optional and node["type"] != "comparator"
    for position, child in enumerate(node["children"]):
        yield from _reads(child, inherited or may_be_missing(node, position))
