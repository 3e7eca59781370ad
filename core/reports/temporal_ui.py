"""What Temporal shows of a run: a small memo that needs no worker, and Markdown for its UI."""

import json
import re
from collections.abc import Iterator
from itertools import islice

from ..approvals.gates import Gate, GateKind
from ..base.data import Frozen, Json, JsonObject, clip
from ..base.values import Allowance, Value
from ..runs.answers import not_done
from ..runs.events import Status
from ..runs.state import RunState
from ..waits.wait import Wait
from .gates import GateReport, gate_report
from .sentences import conditions, headline, in_short, warnings

MEMO_KEY = "jalon"
MAX_DETAILS = 18_000
"""Bytes. The server takes 20,000."""
MAX_SUMMARY = 80
"""Characters, of up to 4 bytes each. The server takes 400 bytes."""

_ESCAPES = {ord(sign): f"\\{sign}" for sign in "\\`*_{}[]<>()#+!|~&:.$-"}
"""Those that the UI lets a backslash escape. Before any other sign, it would show the backslash."""


class OpenGate(Frozen):
    id: str
    kind: GateKind
    signal: str
    input: dict[str, str]


class Memo(Frozen):
    status: Status
    root: str | None = None
    agent: str = ""
    request: str = ""
    gates: tuple[OpenGate, ...] = ()
    waits: tuple[Wait, ...] = ()
    notice: str | None = None


def memo_of(state: RunState, notice: str | None) -> Memo:
    gates = [OpenGate(id=g.id, kind=g.kind, signal=g.reply[0], input=g.reply[1]) for g in state.gates.values()]
    return Memo(
        status=state.status,
        root=state.started.root,
        agent=state.setup.agent,
        request=state.started.title,
        gates=tuple(gates[:50]),
        waits=tuple(
            each.model_copy(update={"until": each.until and clip(each.until, 200)})
            for each in islice(state.waits.open.values(), 10)
        ),
        notice=notice,
    )


def title_of(text: str) -> str:
    return clip(" ".join(text[:1000].split()), 120)


def visible(text: str) -> str:
    """Spells out control and invisible characters, with which text could redraw or reorder what is around it."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def plain(text: str, limit: int = 400) -> str:
    """Text that stays text in Markdown, on one line."""
    return visible(clip(text, limit)).translate(_ESCAPES)


def code(data: Json, limit: int = 400) -> str:
    """JSON as a code span, which is also safe in a table's cell."""
    text = visible(clip(json.dumps(data, ensure_ascii=False), limit))
    return "`" + text.replace("`", "\\u0060").replace("|", "\\u007c") + "`"


def summary_of(*parts: str) -> str:
    text = " · ".join(parts)
    return clip(text, MAX_SUMMARY) if re.fullmatch(r"[\w ·,'-]*", text) else plain(text, MAX_SUMMARY // 2)


def details_of(state: RunState, notice: str | None) -> str:
    lines: list[str] = []
    size = 0
    for line in _lines(state, notice):
        if (size := size + len(json.dumps(line))) > MAX_DETAILS:
            lines += ["", "**There is more than fits here.** `jalon show` prints all of it."]
            break
        lines.append(line)
    return "\n".join(lines)


def _lines(state: RunState, notice: str | None) -> Iterator[str]:
    request = state.started.request
    reason = notice or (state.stop and state.stop.reason)
    yield f"**{state.status.capitalize()}**" + (f": {plain(reason)}" if reason else "")
    yield f"\n**Request:** {plain(request.data if request.inline else state.started.title, 1500)}"
    for wait in state.waits.open.values():
        how = f" Send the signal `send` with {code({'name': wait.event, 'data': None})}" if wait.event else ""
        yield f"\n**{plain(wait.step)}** {plain(str(wait), 600)}.{how}"
    for gate in state.gates.values():
        yield from _gate(gate, gate_report(gate, state.writes, Allowance(MAX_DETAILS * 4).read))
    yield from (f"\n**Not done:** {plain(str(each))}" for each in not_done(state))
    yield from (f"\n**Warning:** {plain(each)}" for each in state.warnings)
    if state.revisions and not any(gate.layout for gate in state.gates.values()):
        yield from _table(state.revisions[-1].layout, len(state.revisions), {})


def _writes(report: GateReport) -> Iterator[str]:
    if writes := [call for call in report.planned if call.writes]:
        yield "\n**It will write:**\n"
    for number, call in enumerate(writes, 1):
        words, whose = headline(call)
        notes = (*(f"**{plain(each)}**" for each in warnings(call)), *map(plain, conditions(call)))
        yield " ".join(filter(None, (f"{number}. {plain(words)}", whose and f"*({whose})*", *notes)))
    if report.written:
        yield f"\n**Already written** ({report.written_count:,}):\n"
    yield from (f"- {plain(in_short(write.tool, write.args))}" for write in report.written[-10:])


def _gate(gate: Gate, report: GateReport) -> Iterator[str]:
    signal, argument = gate.reply
    yield from _writes(report)
    yield f"\n**At the {gate.kind.replace('_', ' ')} gate**, send the signal `{signal}` with {code(argument)}"
    yield "(More Actions → Send a Signal → Custom)"
    if gate.reason:
        yield f"\n{plain(gate.reason, 1500)}"
    if gate.cached_at:
        yield f"\nThis plan comes from the cache, where it was put on {gate.cached_at:%Y-%m-%d at %H:%M} UTC."
    if gate.text:
        yield f"\n{_whole(gate.text)}"
    if gate.inputs and not gate.inputs.inline:
        yield f"\n**Inputs:** {_whole(gate.inputs)}"
    elif gate.inputs and (inputs := _default_inputs(gate.layout) | gate.inputs.data):
        yield f"\n**Inputs:** {code(inputs, MAX_DETAILS)}"
    if gate.layout:
        known = {call.step: call.args for call in report.planned if call.item is None and not call.skipped}
        yield from _table(gate.layout, gate.revision, known)
    if gate.calls:
        yield _heading("Call", "Tool", "Arguments", "In words")
    for call in gate.calls:
        yield _row(plain(call.id), plain(call.tool or ""), _whole(call.args), plain(call.preview or ""))
    if gate.no_undo:
        yield f"\n**Cannot be undone:** {plain(', '.join(gate.no_undo))}"


def _table(layout: Value, revision: int | None, known: JsonObject) -> Iterator[str]:
    """`known` has the arguments of steps, with their known values in place."""
    if not layout.inline:
        yield f"\n**Plan, revision {revision}:** too large to show here. `jalon show` prints it."
        return
    steps = {step["id"]: step for step in layout.data["plan"].get("steps", ())}
    yield f"\n**Plan, revision {revision}**"
    yield _heading("Level", "Step", "Tool", "Kind", "Arguments")
    for level, names in enumerate(layout.data["levels"], 1):
        for name in names:
            step = steps[name]
            kind = "**write**" if name in layout.data["writes"] else "read" if "tool" in step else "model"
            rules = "".join(f", {plain(key)} {code(step[key])}" for key in ("when", "for_each", "until") if key in step)
            args = known.get(name) or step.get("args")
            does = code(args, MAX_DETAILS) if args is not None else plain(step.get("description", ""))
            yield _row(str(level), plain(name), plain(step.get("tool", "")), kind, does + rules)
    yield from (f"\n- {plain(change)}" for change in layout.data.get("changes", ()))


def _default_inputs(layout: Value | None) -> JsonObject:
    return layout.data["plan"].get("inputs", {}) if layout and layout.inline else {}


def _heading(*names: str) -> str:
    return f"\n{_row(*names)}\n|{':--|' * len(names)}"


def _row(*cells: str) -> str:
    """The UI puts no space between columns."""
    return "|" + "".join(f" {cell}\N{EM SPACE}|" for cell in cells)


def _whole(value: Value | None) -> str:
    if value is None:
        return ""
    return code(value.data, MAX_DETAILS) if value.inline else f"{value.size} bytes, which `jalon show` prints"
