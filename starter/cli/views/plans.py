"""A plan, level by level, with its writes marked and its arguments whole."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from ....core.approvals.shown import PlannedCall
from ....core.base.data import JsonObject
from ....core.reports.gates import CallReport
from .text import BLANK, Lines, Part, counted, dotted, fields, json_text, line, padded, quotation, widest

_RULES = ("for_each", "when", "until", "every", "timeout", "on_error", "output")
_SETTINGS = ("gate", "on_failure", "eager", "continue", "result")
_DETAILS = 9


@dataclass(frozen=True)
class Marks:
    """What is known of a plan's steps besides what the plan says."""

    writes: Collection[str] = ()
    no_undo: Collection[str] = ()
    """Of tools."""
    finished: Collection[str] = ()
    calls: Mapping[str, Sequence[CallReport | PlannedCall]] = field(
        default_factory=dict[str, Sequence[CallReport | PlannedCall]]
    )
    """By step, with the values that are known."""


def plan_view(
    plan: JsonObject,
    levels: Sequence[Sequence[str]],
    marks: Marks,
    inputs: JsonObject | None = None,
    request: object = None,
) -> Lines:
    steps: dict[str, JsonObject] = {step["id"]: step for step in plan.get("steps", ())}
    width = widest(steps)
    if (goal := plan.get("goal")) and goal != request:
        yield line(("Goal: ", "dim"), goal, indent=2)
    if given := plan.get("inputs", {}) | (inputs or {}):
        yield line(("Inputs:", "dim"), indent=2)
        yield from fields(given, 4)
    for number, level in enumerate(levels, 1):
        yield BLANK
        for position, name in enumerate(level):
            label = (f"{number if position == 0 else '':>3}  ", "bold")
            yield line(label, *_heading(steps[name], width, marks))
            if name not in marks.finished:
                yield from _details(steps[name], marks)
    yield BLANK
    yield from fields({key: plan[key] for key in _SETTINGS if key in plan}, 2)
    writes = sum(name not in marks.finished for name in marks.writes)
    totals = dotted(counted(len(steps), "step"), counted(len(levels), "level"), counted(writes, "write"))
    yield line((totals, "dim"), indent=2)


def write_mark(has_undo: bool) -> tuple[Part, ...]:
    return ("WRITE", "bold yellow"), None if has_undo else (" · no undo", "bold red")


def call_details(call: CallReport | PlannedCall, indent: int) -> Lines:
    if call.preview and not (isinstance(call, PlannedCall) and call.writes):  # a write's is at the top of its gate
        yield line(("» ", "dim"), (call.preview, "italic"), indent=indent)
    yield from fields(call.args, indent)
    for name, source in call.unknown.items() if isinstance(call, PlannedCall) else ():
        yield line((f"{name} is not known yet: {source}", "blue"), indent=indent)


def _heading(step: JsonObject, width: int, marks: Marks) -> tuple[Part, ...]:
    name, tool = (padded(step["id"], width), "bold"), step.get("tool")
    does = (f"  {tool}  ", "cyan") if tool else ("  (the model answers)  ", "magenta")
    if step["id"] in marks.finished:
        return ("✓ ", "green"), name, does, ("already finished", "dim")
    if step["id"] in marks.writes:
        return ("● ", "yellow"), name, does, *write_mark(tool not in marks.no_undo)
    return ("○ ", "dim"), name, does


def _details(step: JsonObject, marks: Marks) -> Lines:
    if description := step.get("description"):
        yield from quotation(description, _DETAILS)
    calls = marks.calls.get(step["id"], ())
    for call in calls:
        if call.item is not None:
            yield line((call.id, "bold"), indent=_DETAILS)
        yield from call_details(call, _DETAILS + 2 * (call.item is not None))
    if not calls:
        yield from fields(step.get("args"), _DETAILS)
    yield from (line((f"{key} ", "blue"), json_text(step[key]), indent=_DETAILS) for key in _RULES if key in step)
