"""Removes each rule by which an origin is passed on, and checks that planted text then steers a call.

It runs the cases of tests/workflows/test_planted_text.py, with their seed. Name rules to try only those.
"""

import asyncio
import inspect
import logging
import sys
from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory
from textwrap import dedent
from types import CodeType, FunctionType
from typing import Any, NamedTuple

from temporalio.client import Client

from jalon.starter.server import LocalServer
from jalon.starter.testing import rehearsal
from tests.support.routes import SEED, Trial


class Removal(NamedTuple):
    function: str
    old: str
    new: str
    case: str
    """The one that must then fail, with `hide_untrusted` or without."""


TRACKER, FINDER = "core.policy.origins:OriginTracker.", "core.policy.uses:_Finder."
SEEN, HIDING = TRACKER + "_seen_by", "activities.runs.hiding:"
USES, STATE = "core.policy.uses:uses_of", "core.policy.state:PolicyState.apply"
SNAPSHOT, TASK = "activities.runs.snapshot:RunSnapshot.", "activities.crews.tasks:commission_task.handle"
RULES = {
    "an output": Removal(TRACKER + "of_use", "[in_words(use)], ", "", "reference"),
    "an input": Removal(TRACKER + "of_use", "self._of_inputs(tuple(path[:1]))", "()", "input"),
    "a default": Removal(FINDER + "visit", "left | self.visit(children[1], current)", "left", "default"),
    "a guard": Removal(
        FINDER + "visit", "self.shapes(left := self.visit(children[0], current))", "left = set()", "guard"
    ),
    "a filter": Removal(FINDER + "visit", "self.shapes(self.visit(children[2], base))", "pass", "filter"),
    "a sort key": Removal(FINDER + "visit", "self.used |= keys", "pass", "sorting"),
    "a function": Removal(FINDER + "visit", "union(*given, *inner)", "union()", "function"),
    "an object's keys": Removal(FINDER + "visit", "{(*part, ANY) for part in self.", "{part for part in self.", "keys"),
    "a condition": Removal(USES, "step.when is not None", "False", "condition"),
    "a loop's list": Removal(USES, "finder.shapes(finder.item)", "pass", "list"),
    "a written list": Removal(USES, "set(uses_in(step.for_each))", "set()", "written list"),
    "a loop's item": Removal(FINDER + "_path", "for part in self.item", "for part in ()", "item"),
    "a look-up": Removal(TRACKER + "finish", "self._of_output(node), ", "", "look-up"),
    "an event": Removal(TRACKER + "_of_output", "if is_event", "if False", "event"),
    "a model step's task": Removal(USES, "[step.description, args]", "[args]", "model step"),
    "a model step's data": Removal(USES, "in step.depends_on", "in ()", "model step's data"),
    "a model step's request": Removal(TRACKER + "of_arguments", "self.given.request, ", "", "request_in_a_model_step"),
    "extraction": Removal(TRACKER + "steering", "BY_MODEL: left_to_model", "BY_MODEL: False", "extraction"),
    "a mended argument": Removal("activities.runs.model_activities:extract.handle", " | fixed", "", "mending"),
    "a plan's author": Removal(TRACKER + "of_arguments", "self._authors[node.id]", "()", "stage"),
    "a stage": Removal(SEEN, "() if self._hides else self._returned", "()", "stage"),
    "a turn": Removal(SEEN, "return self.everything", "return ()", "direct"),
    "the request": Removal(SEEN, "self.given.request, ", "", "request"),
    "the cache": Removal(SEEN, 'case "edit"', 'case "edit" | "cache"', "cache"),
    "inputs that a model reads": Removal(TRACKER + "everything", "self._of_inputs(()), ", "", "direct_input"),
    "an error": Removal(TRACKER + "_brought_by", '(f"the error of step {node.id}",)', "()", "error"),
    "an item's error": Removal(TRACKER + "finish", ", earlier)", ")", "error_of_an_item"),
    "a failed result": Removal(STATE, "self.origins.failed()", "pass", "bad_result"),
    "a draft's faults": Removal(SNAPSHOT + "validation_context", "if names_only", "if False", "bad_draft"),
    "the critic": Removal(STATE, "self.origins.criticised()", "pass", "critic"),
    "a child's task": Removal("activities.tree.children:child_spec", "request=origins", "request=()", "spawns_task"),
    "a child's inputs": Removal("activities.tree.children:child_spec", "given.inputs", "()", "delegates_input"),
    "a child's answer": Removal(TRACKER + "_brought_by", "return outcome.origins", "return ()", "delegates_answer"),
    "a child's writes": Removal(SNAPSHOT + "_in_words", "setup.untrusted or ", "", "delegates_write"),
    "a spawn's result": Removal("core.tree.children:result_message", "end.origins", "()", "spawn_alongside"),
    "a peer's answer": Removal(TRACKER + "_brought_by", "tool.from_model and", "False and", "peers_answer"),
    "a broadcast": Removal("core.tree.signals:heard", "origins=origins", "origins=()", "broadcast"),
    "an earlier task": Removal(TASK, "task.crew_state.origins_of(task.record, names)", "()", "next_task"),
    "a crew's inputs": Removal(TASK, "state.policy.origins.everything", "()", "crews_input"),
    "hiding a field": Removal(
        HIDING + "_step", "with_placeholders(view.id, tool, view.output)", "view.output", "stage"
    ),
    "hiding a look-up": Removal(HIDING + "_step", "placeholder(view.id)\n", "view.output\n", "later_stage"),
    "hiding an error": Removal(HIDING + "_step", "view.error and _HIDDEN", "view.error", "error"),
    "hiding a reason": Removal(HIDING + "for_planner", "_reason(state, steps)", "whole.reason", "precondition"),
    "hiding a question": Removal(HIDING + "_step", "origins.of_call(record.node)", "False", "question"),
    "hiding an input's keys": Removal(HIDING + "for_planner", "_keyless(value)", "value", "keys_of_an_input"),
}


def without(rule: Removal) -> tuple[FunctionType, CodeType]:
    """The function, and the code to put in it. That way the change reaches whoever has imported it."""
    found: Any = resolve_name(f"jalon.{rule.function}")
    function: FunctionType = getattr(found, "fget", found)
    source = dedent(inspect.getsource(function))
    if rule.old not in source:
        sys.exit(f"{rule.function} no longer holds {rule.old!r}: bring RULES up to date")
    made: dict[str, Any] = {}
    undecorated = source.partition("\n")[2] if source.startswith("@") else source
    exec(undecorated.replace(rule.old, rule.new), function.__globals__, made)
    return function, made[function.__name__].__code__


async def is_steered(client: Client, case: str, *, hide: bool) -> bool:
    trial = Trial(SEED, hide)
    async with rehearsal(client=client, **trial.plugin) as jalon:
        return bool(await trial.steered(jalon, [case]))


async def survivors(address: str, names: list[str]) -> list[str]:
    client, left = await Client.connect(address), list[str]()
    for name, (function, changed) in {name: without(RULES[name]) for name in names}.items():
        original, function.__code__ = function.__code__, changed
        case = RULES[name].case
        caught = await is_steered(client, case, hide=False) or await is_steered(client, case, hide=True)
        function.__code__ = original
        print(f"{name}: {'caught' if caught else 'NOT CAUGHT'} by the case {case}", flush=True)
        left += [] if caught else [name]
    return left


def main() -> int:
    names = sys.argv[1:] or [*RULES]
    if unknown := set(names) - RULES.keys():
        sys.exit(f"there is no rule {unknown.pop()!r}: choose from {', '.join(RULES)}")
    logging.disable(logging.WARNING)  # many of the cases make a step fail
    with TemporaryDirectory(prefix="jalon-origins-") as folder:
        server = LocalServer(Path(folder), usual_ports=False)
        try:
            left = asyncio.run(survivors(server.ensure()[0].address, names))
        finally:
            server.stop()
    print(f"{len(names) - len(left)} of {len(names)} removals were caught.")
    return int(bool(left))


if __name__ == "__main__":
    sys.exit(main())
