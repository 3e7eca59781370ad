"""Changing single arguments at a gate: in the plan that it shows, or in its calls."""

from collections import defaultdict
from collections.abc import Collection

from ..base.data import Json, JsonObject
from ..base.errors import JalonError, did_you_mean
from ..base.paths import listed, members
from ..plans.plan import Plan, Step


def by_target(changes: JsonObject, targets: Collection[str]) -> dict[str, JsonObject]:
    """The new arguments of each step or call, from keys such as "refund.amount"."""
    found: defaultdict[str, JsonObject] = defaultdict(dict)
    for key, value in changes.items():
        target, _, argument = key.partition(".")
        if not argument:
            raise JalonError(f'cannot set "{key}": name a step and one of its arguments, as STEP.ARG')
        if target not in targets:
            advice = did_you_mean(target, targets) or f": choose from {listed(list(targets))}"
            if (step := target.partition("[")[0]) in targets:
                advice = f": at a plan gate, set {step}.{argument} for all of its items, or skip that call"
            raise JalonError(f'cannot set "{key}": the gate has no "{target}" to change{advice}')
        found[target][argument] = value
    return found


def with_arguments_set(plan: Plan, changes: JsonObject, unfinished: Collection[str]) -> Plan:
    new = by_target(changes, [step.id for step in plan.steps if step.tool and step.id in unfinished])

    def changed(step: Step) -> Step:
        return step.model_copy(update={"args": (step.args or {}) | _as_text(new[step.id])}) if step.id in new else step

    return plan.model_copy(update={"steps": tuple(map(changed, plan.steps))})


def _as_text(value: Json) -> Json:
    """A value that a person gives is never a reference."""
    if type(value) not in (dict, list):
        return value.replace("{{", "{{ '{{' }}") if isinstance(value, str) else value
    entries = {key: _as_text(each) for key, each in members(value)}
    return entries if type(value) is dict else list(entries.values())
