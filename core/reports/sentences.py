"""A gate's writes in words, the same in the terminal and in Temporal UI."""

from collections.abc import Iterator

from ..approvals.shown import PlannedCall
from ..base.data import Json, to_json
from ..base.paths import members, shortened
from ..plans.references import is_reference


def headline(call: PlannedCall) -> tuple[str, str]:
    """One sentence, and whose words those are if they are not the tool's own."""
    if call.preview:
        return call.preview, ""
    if call.description:
        return call.description, "the model's words" if call.by_model else "the plan's words"
    return in_short(call.tool, call.args, call.unknown), ""


def in_short(tool: str, args: Json, unknown: dict[str, str] | None = None) -> str:
    def value(name: str | int, known: Json) -> str:
        text = shortened(to_json(known), 60)
        if not unknown or name not in unknown:
            return text
        return f"({unknown[name]})" if known is None or (isinstance(known, str) and is_reference(known)) else text

    named = [*members(args), *((name, None) for name in unknown or () if name not in dict(members(args)))]
    return shortened(f"{tool} " + ", ".join(f"{name}: {value(name, each)}" for name, each in named), 200).strip()


def warnings(call: PlannedCall) -> Iterator[str]:
    """What a person should know before they approve it."""
    if call.problem:
        yield f"It cannot be made: {call.problem}"
    if call.over_budget:
        yield "The budget of tool calls runs out before it, so the run will stop short."
    if call.refusal:
        yield f"Its precondition would refuse it now: {call.refusal}"
    now = dict(members(call.args))
    for name, was in members(call.was):
        if name in now and now[name] != was and name not in call.unknown and "{{" not in to_json(was):
            old, new = (shortened(to_json(each), 200) for each in (was, now[name]))
            yield f"{name} was shown as {old}, and is now {new}"
    if call.chosen_by:
        yield f"Untrusted data had a say in making this call: {call.chosen_by}"
    for name in call.untrusted:
        value = shortened(value if isinstance(value := now.get(name, "…"), str) else to_json(value), 200)
        yield f"{name}: {value}, from {call.origins[name]} (untrusted)"
    if call.repeats:
        yield "An equal write was already made. This would be another."


def verdict(call: PlannedCall) -> str:
    """What would be decided of it, and why."""
    if call.skipped or call.reused:
        return "not made"
    words = {"allow": "allowed", "ask": "asks a person", "deny": "denied", None: "not decided yet"}[call.decision]
    if call.ruling and call.ruling == call.why:
        return call.ruling
    return "; ".join(filter(None, (f"{words}: {call.why}" if call.why else words, _ruling(call))))


def _ruling(call: PlannedCall) -> str | None:
    """What a rule said, unless it allowed a call that something else holds back."""
    overruled = call.ruling != call.why and (call.ruling or "").startswith(f"{call.rule} allows")
    return None if overruled else call.ruling


def conditions(call: PlannedCall) -> Iterator[str]:
    if call.description and not call.preview:  # nothing has checked that the words fit the call
        yield in_short(call.tool, call.args, call.unknown)
    if ruling := _ruling(call):
        yield ruling[0].upper() + ruling[1:]
    if call.skipped:
        yield "It will not be made: its condition is false, or its list is empty."
    if call.reused:
        yield "It was made earlier, and will not be made again."
    if call.for_each:
        yield f"Once for each item of {call.for_each}. You will be asked again, with the items."
    if call.when:
        yield f"Only if {call.when}"
