"""The Markdown that Temporal UI shows of a run: short lines, with what a decision rests on first."""

import json
from collections.abc import Iterator, Sequence

from ..approvals.decisions import Receipt
from ..approvals.gates import ANSWERS, Gate
from ..approvals.shown import PlannedCall
from ..base.data import Json, JsonObject
from ..base.paths import has, members
from ..base.values import STORED, Value
from ..runs.answers import not_done, standing_answer
from ..runs.state import RunState
from .gate_listings import listing_of
from .gates import GateReport, gate_report
from .inputs import inputs_of
from .sentences import conditions, headline, in_short, warnings
from .temporal_ui import code, plain
from .totals import asked_about, totals

MAX_DETAILS = 16_000
"""Bytes. The server takes 20,000, and a refusal may come on top."""
_LEADING = 10
"""How many writes stand before their total."""
CONTINUED = "**This run goes on in a newer execution.** Find that by the run's id."
_WITH_VALUES = 40
"""At a gate with more calls, the later ones have only their sentence, so that more of them fit."""
_CUT = "**There is more than fits here.** The inbox and `jalon show` have all of it."


def details_of(state: RunState, notice: str | None) -> str:
    lines: list[str] = []
    size = 0
    for line in _lines(state, notice):
        if (size := size + len(json.dumps(line))) > MAX_DETAILS:
            return "\n".join([*lines, "", _CUT])
        lines.append(line)
    return "\n".join(lines)


def with_refusal(details: str, receipts: Sequence[Receipt]) -> str:
    """The UI reports any signal as sent, so only this tells that one changed nothing."""
    if not (refused := next((each for each in reversed(receipts) if each.status == "refused"), None)):
        return details
    sent = f"{code(refused.signal, 30)}{f' from {plain(refused.by, 30)}' if refused.by else ''}"
    line = f"{sent}: {plain(refused.reason or '', 200)}"
    if refused is receipts[-1]:
        return f"**The last signal was refused.** {line}\n\n{details}"
    return f"{details}\n\n**An earlier signal was refused.** {line}"


def _read(value: Value) -> Json:
    return value.data if value.inline else value.placeholder()


def _lines(state: RunState, notice: str | None) -> Iterator[str]:
    request, reason = state.started.request, notice or (state.stop and state.stop.reason)
    yield f"**{listing_of(state).outcome.capitalize()}**" + (f": {plain(reason)}" if reason else "")
    yield f"**Request:** {plain((request.inline and request.data) or state.started.title, 1500)}"
    if state.started.requester:
        yield f"**Asked by:** {plain(state.started.requester.name)}"
    for wait in state.waits.open.values():
        how = f" Send the signal `send` with {code({'name': wait.event, 'data': None})}" if wait.event else ""
        yield f"\n**{plain(wait.step)}** {plain(str(wait), 600)}.{how}"
    gates = [(gate, gate_report(gate, state.writes, _read)) for gate in list(state.gates.values())[:20]]
    for gate, report in gates:
        yield from _what_is_asked(report)
        yield from _who_may_answer(report) if report.signed else _how_to_answer(gate)
    if answer := standing_answer(state):
        yield from _fields("Answer", _read(answer))
    if state.result and state.ended:
        yield from _fields("Result", _read(state.result))
    yield from _decisions(state)
    yield from (f"\n**Not done:** {plain(str(each))}" for each in not_done(state)[:_LEADING])
    yield from (f"\n**Warning:** {plain(each)}" for each in state.warnings)
    layout: JsonObject = _read(state.revisions[-1].layout) if state.revisions else {}
    yield from _fields("Inputs", inputs_of(state, layout.get("plan")))
    for _, report in gates:
        yield from _values(report)
    yield from _steps(state, layout)


def _what_is_asked(gate: GateReport) -> Iterator[str]:
    if calls := asked_about(gate):
        verb = "write" if all(call.writes for call in calls) else "call"
        yield "\n**Did this write happen?**\n" if gate.kind == "unknown_write" else f"\n**It will {verb}:**\n"
    yield from (f"{number}. {_sentence(call)}" for number, call in enumerate(calls[:_LEADING], 1))
    yield ""
    if more := calls[_LEADING:]:
        yield f"**And {len(more):,} more.** An approval covers them all."
    if doubtful := sum(any(warnings(call)) for call in more):
        yield f"**{doubtful:,} of those have a warning.**"
    if gate.plan and STORED in gate.plan:
        yield "**The plan is too large to show here, and may write more than this.** Read it in the inbox."
    for total in totals(calls if len(calls) > 1 else ()):
        sums = "".join(f", {plain(name)} {plain(amount)} in all" for name, amount in total.sums)
        yield f"**Total:** {'at least ' * total.at_least}{total.calls:,} × {plain(total.tool)}{sums}"
    if gate.no_undo:
        yield f"**Cannot be undone:** {plain(', '.join(gate.no_undo))}"
    if gate.expires_at:
        yield f"**Deadline:** {gate.expires_at:%Y-%m-%d %H:%M} UTC"
    if gate.reason:
        yield plain(gate.reason, 1500)
    if gate.cached_at:
        yield f"This plan comes from the cache, where it was put on {gate.cached_at:%Y-%m-%d at %H:%M} UTC."
    yield from _fields("Question" if gate.kind == "question" else "To review", gate.text)
    if gate.written:
        yield f"\n**Already written** ({gate.written_count:,}):\n"
    yield from (f"- {plain(in_short(write.tool, write.args))}" for write in gate.written[-10:])


def _sentence(call: PlannedCall) -> str:
    words, whose = headline(call)
    notes = (*(f"**{plain(each)}**" for each in warnings(call)), *map(plain, conditions(call)))
    return " ".join(filter(None, (plain(words), whose and f"*({whose})*", *notes)))


def _who_may_answer(gate: GateReport) -> Iterator[str]:
    yield f"\n**Needs:** {plain(gate.waits_for or '')}"
    if gate.approved_by:
        yield f"**Approved by:** {plain(', '.join(gate.approved_by))}"
    if gate.may_approve:
        yield f"**Who still may:** {plain(', '.join(gate.may_approve))}"
    yield f"A signal from here is refused, as it is not signed. Decide gate `{gate.id}` in the inbox, or with `--key`."


def _how_to_answer(gate: Gate) -> Iterator[str]:
    def sample(what: str, signal: str, **fields: Json) -> str:
        return f"- {what}: `{signal}` with {code({'gate': gate.id, **fields, 'by': 'YOUR NAME'})}"

    yield "\n**To decide**, choose More Actions → Send a Signal → Custom:\n"
    if "approve" in (signals := ANSWERS[gate.kind]):
        yield sample("Approve", "approve")
    if "approve" in signals and gate.calls and (gate.kind == "plan" or gate.calls[1:]):
        yield sample("Approve, but leave a call out", "approve", skip=[gate.calls[-1].id])
    if "answer" in signals:
        yield sample("Answer", "answer", text="YOUR ANSWER")
    if "reject" in signals:
        yield sample("Reject", "reject", feedback="YOUR REASON")
    if "resolve" in signals:
        yield sample("It happened", "resolve", outcome="done")
        yield sample("It did not, so try it again", "resolve", outcome="not-done")


def _decisions(state: RunState) -> Iterator[str]:
    if accepted := [each for each in state.receipts if each.status == "accepted"]:
        yield "\n**Who decided:**\n"
    for each in accepted[-20:]:
        yield f"- {plain(each.by or 'no name given')}: {each.signal}{', automatically' * each.automatic}"


def _values(gate: GateReport) -> Iterator[str]:
    if calls := asked_about(gate):
        yield "\n**Each call, by its id:**\n"
    for number, call in enumerate(calls, 1):
        said = f": {_sentence(call)}" if number > _LEADING else ""
        values = "" if said and len(calls) > _WITH_VALUES else f"\n   {plain(call.tool)}{_arguments(call.args)}"
        yield f"{number}. {code(call.id)}{said}{values}"
    if gate.changes:
        yield "\n**Changes since the last revision:**\n"
    yield from (f"- {plain(change)}" for change in gate.changes)


def _steps(state: RunState, layout: JsonObject) -> Iterator[str]:
    """The details are not made again for each step, so a run under way gives no statuses, which would be stale."""
    written = {step["id"]: step for step in layout.get("plan", {}).get("steps", ())}
    settled = state.ended or state.gates
    if state.steps:
        yield f"\n**Steps**{f', revision {len(state.revisions)}' if state.revisions[1:] else ''}:\n"
    for name, record in state.steps.items():
        step, outcome = written.get(name, {}), record.outcome
        kind = "**write**" if state.is_write(record.node) else "read" if record.node.tool else "model"
        status = "not run" if state.ended and record.status == "pending" else record.status
        if skipped := sum(each.status == "skipped" for each in record.items.values()):
            status += f", {skipped:,} of {len(record.items):,} skipped"
        error = f" ({plain(outcome.error)})" if outcome and outcome.error else ""
        rules = "".join(f", {plain(key)} {code(step[key])}" for key in ("when", "for_each", "until") if key in step)
        # Once a call is made, its real arguments. The plan's own would show references, or nothing.
        args = outcome.args.data if outcome and outcome.args else None if state.ended else step.get("args")
        does = plain(record.node.tool or step.get("description", ""))
        yield f"- {plain(name)}{f': **{status}**{error}' if settled else ''}, {kind} {does}{_arguments(args)}{rules}"


def _arguments(args: Json) -> str:
    if has(args, STORED):
        return ", with values that are too large to show here"
    return "".join(f", {plain(str(name))} {code(value, MAX_DETAILS)}" for name, value in members(args))


def _fields(title: str, data: Json) -> Iterator[str]:
    if has(data, STORED):
        yield f"\n**{title}:** too large to show here. `jalon show` prints it."
    elif isinstance(data, str):
        yield f"\n**{title}:** {plain(data, 4000)}"
    elif fields := [(name, value) for name, value in members(data) if isinstance(name, str)]:
        yield f"\n**{title}:**\n"
        yield from (f"- {plain(name)}: {code(value, 2000)}" for name, value in fields)
    elif data not in (None, {}):
        yield f"\n**{title}:** {code(data, 4000)}"
