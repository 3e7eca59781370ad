"""Finds what is wrong with a policy before any run is held to it, and with a caller's options under `lock_tier`."""

import math
from collections.abc import Collection, Iterator, Mapping
from fnmatch import fnmatchcase

from ..base.budget import Limits
from ..base.data import JsonObject
from ..base.errors import JalonError, did_you_mean
from ..base.paths import listed
from ..base.tools import ToolSpec
from ..config.policy import Policy, Rule
from ..config.settings import TIERS, Agent
from ..plans.expressions import BadReference
from ..plans.references import condition_of
from ..schemas.validation import missing_from, shapes_inside, shapes_of
from .rules import NAMES
from .uses import ANY, SHAPE, uses_of_expression


def faults_in(policy: Policy, tools: Mapping[str, ToolSpec], unlisted: Collection[str] = ()) -> Iterator[str]:
    """`unlisted` are the MCP servers whose tools are not known yet, of which any may be meant."""

    def named(pattern: str) -> tuple[list[ToolSpec], str | None]:
        found = [spec for name, spec in tools.items() if fnmatchcase(name, pattern)]
        server = pattern.partition(".")[0]
        if any(fnmatchcase(each, server) for each in unlisted):
            return [], None
        return found, None if found else f'unknown tool "{pattern}"{did_you_mean(pattern, tools)}'

    for rule in policy.rules:
        specs, unknown = named(rule.tool)
        yield from (f"{rule.name}: {fault}" for fault in filter(None, (unknown, *_faults_of(rule, specs))))
    for pattern, declared in policy.tools.items():
        specs, unknown = named(pattern)
        changed = (spec.model_copy(update={key: each for key, each in declared if each is not None}) for spec in specs)
        faults = [declaration_fault(spec) for spec in changed]
        if fault := unknown or (faults and all(faults) and faults[0]):
            yield f"policy.tools: {fault}"


def declaration_fault(spec: ToolSpec) -> str | None:
    """A misspelt sensitive argument would leave the real one unguarded."""
    for name in spec.sensitive or ():
        if fault := _no_such(spec.parameters, "args", (name,)):
            return f"sensitive: {fault}"
    for field in spec.trusted if isinstance(spec.trusted, tuple) and spec.returns else ():
        if fault := _no_such(spec.returns or {}, "its output", tuple(field.split("."))):
            return f"trusted: {fault}"
    return None


def _faults_of(rule: Rule, specs: list[ToolSpec]) -> Iterator[str]:
    if rule.when is None:
        return
    try:
        uses = uses_of_expression(condition := condition_of(rule.when))
    except BadReference as error:
        yield str(error)
        return
    for name in dict.fromkeys(str(read.path[0]) for read in condition.reads):
        if name not in NAMES:
            yield f'`when` cannot read "{name}"{did_you_mean(name, NAMES)}: it has {listed(NAMES)}'
    for name, *path in sorted(uses):
        faults = [_no_such(spec.parameters, "args", tuple(path)) for spec in specs if name in ("args", "calls")]
        if faults and all(faults):
            yield f"{faults[0]}"


def _no_such(schema: JsonObject, name: str, path: tuple[str, ...]) -> str | None:
    """As `missing_from`, for a path that passes through lists without saying so."""
    full: tuple[str | int, ...] = (name,)
    shapes = shapes_of(schema, schema)
    for key in path:
        if key in (ANY, SHAPE):
            break
        while any(shape.get("type") == "array" for shape in shapes) and len(full) < 20:
            full, shapes = (*full, 0), shapes_inside(shapes, 0, schema)
        full, shapes = (*full, key), shapes_inside(shapes, key, schema)
    return missing_from(schema, full, start=1)


def check_not_looser(own: Agent, asked: Agent) -> None:
    if looser := loosening(own, asked):
        raise JalonError(f"the policy has `lock_tier`, and {looser}: leave that out")


def loosening(own: Agent, asked: Agent) -> str | None:
    """In what way what a caller asked for is looser than the agent's own tier or budget."""
    tiers = list(TIERS)
    if tiers.index(asked.tier) > tiers.index(own.tier):
        return f'"{asked.tier}" is looser than "{own.tier}"'
    if own.thread_cost is not None and (asked.thread_cost is None or asked.thread_cost > own.thread_cost):
        return f"`thread_cost` may not be over {own.thread_cost:g}"
    for name in Limits.model_fields:
        limits = getattr(own.limits, name), getattr(asked.limits, name)
        mine, theirs = (math.inf if each is None else each for each in limits)
        if theirs > mine:
            return f"the budget may not have more {name} than {mine:g}"
    return None
