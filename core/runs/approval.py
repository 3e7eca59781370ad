"""What a person must see before it runs. At a gated tier, every write passes one of these two rules."""

from collections import Counter
from collections.abc import Iterable, Sequence

from ..plans.outline import Node
from .calls import Prepared
from .state import RunState


def unapproved_writes(state: RunState) -> list[Node]:
    """The writes still to run that no approval covers, because they or their sources are new or changed."""
    planned = Counter(node.fingerprint for node in state.nodes if state.is_write(node))
    extra = planned - state.approvals.allowed
    return [node for node in state.pending_writes() if node.fingerprint in extra]


def plan_gate_due(state: RunState) -> bool:
    """Whether the current revision has yet to pass a plan gate."""
    if not state.setup.gated or state.approvals.current or state.outline is None or state.outline.literal:
        return False
    if state.pending_writes():
        return state.approvals.owed or bool(unapproved_writes(state))
    only_looks = state.outline.continues or not state.nodes or state.setup.options.gate == "first_write"
    return not only_looks and (state.approvals.owed or len(state.revisions) == 1)


def why_gated(state: RunState) -> str | None:
    """Why a later revision is shown."""
    if len(state.revisions) == 1:
        return None
    writes = ", ".join(node.id for node in unapproved_writes(state)[:20])
    reasons = (state.setbacks[-1].detail if state.setbacks else "", writes and f"Not approved so far: {writes}.")
    return "\n".join(filter(None, reasons))


def not_skipped(state: RunState, calls: Iterable[Prepared]) -> list[Prepared]:
    """The calls that the person did not leave out when they approved the plan."""
    skipped = set(state.approvals.current.skipped if state.approvals.current else ())
    return [call for call in calls if call.id not in skipped]


def covered(state: RunState, node: Node) -> bool:
    """Whether the approval of a plan is enough for this step, whatever its references turn out to give."""
    tool = state.tool_of(node)
    if tool and tool.confirm:
        return False
    if not (state.setup.gated and state.is_write(node)):
        return True
    unspent = state.approvals.spent[node.fingerprint] < state.approvals.allowed[node.fingerprint]
    return unspent and not (node.from_model or node.each)


def to_confirm(state: RunState, node: Node, calls: Sequence[Prepared]) -> list[Prepared]:
    """The calls that must wait at a confirm gate. One that only reuses an earlier result does nothing, and need not."""
    if covered(state, node):
        return []
    tool, approval = state.tool_of(node), state.approvals.current
    cleared = set(approval.cleared if approval and not (tool and tool.confirm) else ())
    reusable = Counter(write.outcome.fingerprint for write in state.reusable)
    waiting: list[Prepared] = []
    for call in calls:
        if reusable[call.fingerprint]:
            reusable[call.fingerprint] -= 1
        elif call.id not in cleared:
            waiting.append(call)
    return waiting
