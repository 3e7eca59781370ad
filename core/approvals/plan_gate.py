"""When a plan must be shown to a person, and what its gate says."""

from collections import Counter
from collections.abc import Iterable, Sequence

from ..base.data import clip, to_json
from ..base.limits import MAX_PAYLOAD_BYTES
from ..plans.compiled import Node
from ..plans.expressions import INPUT
from ..runs.calls import PreparedCall
from ..runs.state import RunState
from .decisions import Edit

MAX_FORESEEN = 200


def unapproved_writes(state: RunState) -> list[Node]:
    """The writes still to run that no approval covers, because they or their sources are new or changed."""
    planned = Counter(node.fingerprint for node in state.nodes if state.is_write(node))
    extra = planned - state.approvals.allowed
    return [node for node in state.pending_writes() if node.fingerprint in extra]


def plan_gate_due(state: RunState) -> bool:
    """Whether the current revision has yet to pass a plan gate."""
    if not state.setup.gated or state.approvals.current or state.outline is None or state.outline.literal:
        return False
    if state.approvals.waived or state.setup.options.dry_run:
        return False
    if state.pending_writes():
        return state.approvals.owed or bool(unapproved_writes(state))
    only_looks = state.outline.continues or not state.nodes or state.setup.options.gate == "first_write"
    return not only_looks and (state.approvals.owed or len(state.revisions) == 1)


def may_waive(state: RunState) -> bool:
    """Whether the gate opens only if a write needs a person. No rule overrides one who has objected."""
    return state.setup.policy and not (state.approvals.objected or state.approvals.owed)


def at_plan_gate(state: RunState) -> bool:
    """Whether the run must stop for it now. `first_write` lets it go on until a write has a call to make."""
    if not plan_gate_due(state):
        return False
    return state.setup.options.gate == "plan" or any(state.steps[node.id].calls for node in state.pending_writes())


def foreseeable_writes(state: RunState) -> list[Node]:
    """The writes whose real arguments a plan gate can show."""
    known = {*state.readable, INPUT}
    expands = state.setup.options.gate == "first_write"
    return [
        node
        for node in state.pending_writes()
        if state.steps[node.id].calls
        or (known.issuperset(node.sources) and not node.extracted and expands >= node.each)
    ][:MAX_FORESEEN]


def fitting(steps: Iterable[Sequence[PreparedCall]]) -> list[PreparedCall]:
    """The calls of as many steps as one gate can carry. Those that it does not show, it does not clear."""
    shown: list[PreparedCall] = []
    size = 0
    for calls in steps:
        if (size := size + sum(len(call.wire()) for call in calls)) > MAX_PAYLOAD_BYTES:
            break
        shown += calls
    return shown


def without_undo(state: RunState, nodes: Iterable[Node]) -> tuple[str, ...]:
    tools = (state.tool_of(node) for node in nodes)
    return tuple(dict.fromkeys(tool.name for tool in tools if tool and tool.writes and not tool.has_undo))


def why_gated(state: RunState) -> str | None:
    """Why a later revision is shown."""
    if len(state.revisions) == 1:
        return None
    writes = ", ".join(node.id for node in unapproved_writes(state)[:20])
    reasons = (
        _edited(state) or (state.setbacks[-1].detail if state.setbacks else ""),
        writes and f"These writes are new or changed: {writes}.",
    )
    return "\n".join(filter(None, reasons))


def _edited(state: RunState) -> str | None:
    if state.revisions[-1].origin != "edit":
        return None
    edits = (each for _, each in reversed(state.answers.values()) if isinstance(each, Edit))
    edit = next(edits, None)
    what = (
        f"set {', '.join(f'{name} to {to_json(value)}' for name, value in edit.set.items())}"
        if edit and edit.set
        else None
    )
    return clip(f"{(edit and edit.by) or 'A person'} {what or 'edited the plan'}.")
