"""Which parts of other values a step is made from, found from its text alone."""

from collections.abc import Iterable
from typing import TypeAlias

from ..base.data import Json
from ..plans.compiled import CompiledPlan, Node, Use, Uses
from ..plans.expressions import INPUT, ITEM, Expression, SyntaxNode
from ..plans.plan import Plan, Step
from ..plans.references import OUTPUT, condition_of, is_reference, parts_of, texts_in

SHAPE = "[]"
"""Ends a use that needs only a list's length and order, or whether a value is there."""
ANY = "*"

_Parts: TypeAlias = set[Use]


def with_uses(outline: CompiledPlan, plan: Plan) -> CompiledPlan:
    steps = {step.id: step for step in plan.steps}

    def of(node: Node) -> Uses:
        step = steps[node.id]
        return Uses(args=dict.fromkeys(step.args or {}, ())) if outline.literal else uses_of(step, node)

    nodes = (node.model_copy(update={"uses": of(node)}) for node in outline.nodes)
    return outline.model_copy(update={"nodes": tuple(nodes)})


def uses_of(step: Step, node: Node) -> Uses:
    finder = _Finder()
    if isinstance(step.for_each, str) and is_reference(step.for_each):
        (listed,) = (part for part in parts_of(step.for_each) if isinstance(part, Expression))
        finder.item = finder.visit(listed.tree, set())
        finder.shapes(finder.item)
    else:
        finder.used = set(uses_in(step.for_each))
    items, looped = finder.item, set(finder.used)  # what chose the items also made each of them
    if step.when is not None:
        finder.shapes(finder.visit(condition_of(step.when).tree, set()))

    if step.until is not None:
        finder.shapes(finder.visit(condition_of(step.until).tree, set()))
        finder.used = {use for use in finder.used if use[0] != OUTPUT or OUTPUT in node.sources}

    def of(template: Json) -> tuple[Use, ...]:
        return tuple(sorted(uses_in(template, items, looped)))

    args = step.args or {}
    choice = finder.used | uses_in(list(args), items, looped)
    read_by_model = None
    if step.tool is None or node.extracted:
        shown = uses_in([step.description, args], items, looped) | items | looped
        read_by_model = tuple(sorted(shown | {(name,) for name in step.depends_on}))
    return Uses(args={name: of(each) for name, each in args.items()}, choice=tuple(sorted(choice)), model=read_by_model)


def uses_in(template: Json, items: Iterable[Use] = (), looped: Iterable[Use] = ()) -> set[Use]:
    """`items` are the lists whose elements `item` stands for, and `looped` all else that an item is made from."""
    expressions = (part for _, text in texts_in(template) for part in parts_of(text) if isinstance(part, Expression))
    return {use for expression in expressions for use in uses_of_expression(expression, items, looped)}


def uses_of_expression(expression: Expression, items: Iterable[Use] = (), looped: Iterable[Use] = ()) -> set[Use]:
    finder = _Finder(items, looped)
    return finder.visit(expression.tree, set()) | finder.used


class _Finder:
    """Follows an expression over paths instead of data. Lists are transparent: `a[0].b` and `a[*].b` both use a.b."""

    def __init__(self, item: Iterable[Use] = (), looped: Iterable[Use] = ()) -> None:
        self.item = set(item)
        self._looped = set(looped)
        self.used: _Parts = set()
        """Whatever has had a say in the result, besides the parts that `visit` returns."""

    def shapes(self, parts: _Parts) -> None:
        self.used |= {(*part, SHAPE) for part in parts}

    def visit(self, node: SyntaxNode, current: _Parts) -> _Parts:
        """The parts that the node's value is, or is a selection of."""
        children: list[SyntaxNode] = node["children"]
        match node["type"]:
            case "path":
                return self._path(node, current)
            case "identity" | "range":
                return current
            case "flatten":
                return self.visit(children[0], current)
            case "subexpression" | "pipe" | "projection" | "filter_projection":
                base = self.visit(children[0], current)
                if node["type"] == "filter_projection":
                    self.shapes(self.visit(children[2], base))
                self.shapes(base)
                return self.visit(children[1], base)
            case "value_projection":
                self.shapes(base := self.visit(children[0], current))
                return self.visit(children[1], {(*part, ANY) for part in base})
            case "or_expression" | "and_expression":
                self.shapes(left := self.visit(children[0], current))
                return left | self.visit(children[1], current)
            case "function_expression" if node["value"] == "length":
                self.shapes(self.visit(children[0], current))
            case "function_expression" if node["value"] == "keys":  # an outsider may choose those that are not declared
                self.shapes({(*part, ANY) for part in self.visit(children[0], current)})
            case "function_expression" if node["value"] in ("sort_by", "min_by", "max_by"):
                self.shapes(base := self.visit(children[0], current))
                keys = self.visit(children[1], base)
                self.used |= keys
                return base
            case "expref":
                return self.visit(children[0], current)
            case _:  # anything else takes the whole of what it is given
                given = [self.visit(child, current) for child in children if child["type"] != "expref"]
                inner = [self.visit(child, set[Use]().union(*given)) for child in children if child["type"] == "expref"]
                self.used = self.used.union(*given, *inner)
        return set()

    def _path(self, node: SyntaxNode, current: _Parts) -> _Parts:
        keys: Use = tuple(key for key in node["value"] if isinstance(key, str))
        inside = {(*part, *keys) for part in current} if node["anchor"] != "scope" else set[Use]()
        if node["anchor"] != "scope" and not (node["anchor"] == "either" and keys[0] in (INPUT, ITEM)):
            return inside
        if keys[0] != ITEM:
            return inside | {keys}
        self.used |= self._looped
        return inside | {(*part, *keys[1:]) for part in self.item}
