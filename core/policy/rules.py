"""Applies rules to a call."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Decimal
from functools import lru_cache
from typing import TypeAlias

from ..base.data import Json, JsonObject
from ..base.paths import members
from ..config.policy import Policy, Rule
from ..plans.references import condition_of
from ..schemas.canonical import is_decimal
from ..schemas.validation import shapes_inside, shapes_of
from .conditions import RuleError, SharedScope, exact, matches
from .rulings import Approvers, Ruling

NAMES = ("args", "context", "agent", "calls")
"""What a condition may read."""
FunctionCaller: TypeAlias = Callable[[str, Mapping[str, Json]], bool]
"""Calls a rule's function, by its name, with the scope. Raises RuleError or NotYetKnown."""


def rules_about(policies: Iterable[Policy], tool: str) -> list[list[Rule]]:
    """For each policy that the run is held to."""
    return [[rule for rule in policy.rules if rule.is_about(tool)] for policy in policies]


def counts_calls(rules: Iterable[Iterable[Rule]]) -> bool:
    """Whether one of them may read `calls`."""
    return any(rule.function or (rule.when and _reads_calls(rule.when)) for of_policy in rules for rule in of_policy)


@lru_cache(maxsize=4_096)
def _reads_calls(when: str) -> bool:
    return any(read.path[0] == "calls" for read in condition_of(when).reads)


def as_numbers(args: JsonObject, schema: JsonObject) -> JsonObject:
    """Arguments as a rule reads them. "2.50" is a number where the tool takes a decimal, and elsewhere it is text."""

    def read(value: Json, shapes: list[JsonObject]) -> Json:
        if type(value) not in (dict, list):
            return Decimal(value) if isinstance(value, str) and is_decimal(shapes) else exact(value)
        entries = {key: read(each, shapes_inside(shapes, key, schema)) for key, each in members(value)}
        return entries if type(value) is dict else list(entries.values())

    return read(args, shapes_of(schema, schema))


def ruling_on(rules: Sequence[Sequence[Rule]], scope: Mapping[str, Json], call_function: FunctionCaller) -> Ruling:
    """The strictest of what each policy decides. Raises NotYetKnown."""
    shared = SharedScope(scope)
    rulings = [_first_match(of_policy, shared, call_function) for of_policy in rules]
    strictest = max(rulings, key=lambda ruling: ("allow", None, "ask", "deny").index(ruling.decision), default=Ruling())
    approvers = tuple(dict.fromkeys(each for ruling in rulings for each in ruling.approvers))
    return strictest.model_copy(update={"approvers": approvers}) if strictest.decision == "ask" else strictest


def _first_match(rules: Sequence[Rule], scope: Mapping[str, Json], call_function: FunctionCaller) -> Ruling:
    """A rule that cannot be evaluated counts as matching, unless it would allow: then a person is asked at least."""
    doubt: Ruling | None = None
    missed: str | None = None
    for rule in rules:
        try:
            if not _matches(rule, scope, call_function):
                missed = rule.when if rule.then == "allow" and rule.when else missed
                continue
            unmet = f"it does not meet {missed}" if missed and rule.then == "ask" else None
            ruling = _ruling_of(rule, rule.reason or unmet)
        except RuleError as error:
            ruling = _ruling_of(rule, f"it could not be evaluated ({error})")
            if rule.then != "deny":  # a later rule may still deny the call, or name who must approve it
                asked = (*(doubt.approvers if doubt else ()), *ruling.approvers)
                doubt = (doubt or ruling).model_copy(update={"decision": "ask", "approvers": asked})
                continue
        if doubt and ruling.decision != "deny":
            return doubt.model_copy(update={"approvers": (*doubt.approvers, *ruling.approvers)})
        if doubt:
            return ruling.model_copy(
                update={"reason": "; ".join(filter(None, (ruling.reason, f"as for {doubt.rule}, {doubt.reason}")))}
            )
        return ruling
    return doubt or Ruling()


def _matches(rule: Rule, scope: Mapping[str, Json], call_function: FunctionCaller) -> bool:
    if rule.function is not None:
        return call_function(str(rule.function), scope)
    return rule.when is None or matches(rule.when, scope)


def _ruling_of(rule: Rule, reason: str | None) -> Ruling:
    named = rule.approvers or rule.quorum > 1 or rule.not_requester
    approvers = Approvers(among=rule.approvers, quorum=rule.quorum, not_requester=rule.not_requester)
    return Ruling(decision=rule.then, rule=rule.name, reason=reason, approvers=(approvers,) if named else ())
