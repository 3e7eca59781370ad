"""Whether a call may be made. Every path to a tool asks `authorize` first."""

from collections.abc import Sequence

from ..plans.compiled import Node
from ..runs.calls import PreparedCall
from ..runs.state import RunState
from .needs import Authorization, needs
from .plan_gate import plan_gate_due

LEFT_OUT = Authorization("deny", "a person left it out")
CHANGED = Authorization("ask", "a value has changed since it was shown")


def authorize(state: RunState, call: PreparedCall) -> Authorization:
    """A call that has no arguments yet is allowed only if it would be whatever they turn out to be."""
    node, approvals = state.steps[call.step].node, state.approvals
    if (tool := state.tool_of(node)) is None:
        return Authorization("allow", "it writes nothing", "tier")
    if call.id in approvals.left_out:
        return LEFT_OUT
    needed = needs(state.terms, tool, call.ruling, state.policy.origins.steering(node) if state.policy else {})
    if needed.decision == "deny":
        return needed
    if _is_same(call, approvals.confirmed.get(call.id)):
        return Authorization("allow", "a person confirmed it")
    if tool.confirm or not (tool.writes and state.setup.gated):
        return needed
    return _by_plan_approval(state, node, call, needed)


def _by_plan_approval(state: RunState, node: Node, call: PreparedCall, needed: Authorization) -> Authorization:
    approvals = state.approvals
    if plan_gate_due(state):
        return Authorization("ask", "its plan has not been approved")
    if _is_same(call, approvals.cleared.get(call.id)) and _plan_gate_suffices(state, call, needed):
        return Authorization("allow", "a person approved it with these arguments")
    if _has_changed(state, node, call):
        return CHANGED
    if needed.by != "tier":
        return needed
    if node.from_model or node.each:
        return Authorization("ask", "nobody has seen these arguments")
    if not approvals.covers(node):
        return Authorization("ask", "no approval covers it")
    return Authorization("allow", "a person approved its plan")


def _plan_gate_suffices(state: RunState, call: PreparedCall, needed: Authorization) -> bool:
    """Totals may have moved since it opened, so that the call now needs other approvers than it asked for."""
    gate = state.approvals.gate
    assert gate  # only a gate clears a call
    demanded = call.ruling.approvers if call.ruling else ()
    return set(demanded) <= set(gate.approvers) and (gate.needs_person or needed.by != "origin")


def _has_changed(state: RunState, node: Node, call: PreparedCall) -> bool:
    if call.args and (shown := state.approvals.cleared.get(call.id)):
        return not _is_same(call, shown)
    # Within one revision no finished step runs again, so only a later revision can change a value.
    seen = state.approvals.seen.get(node.fingerprint)
    return seen is not None and seen.revision != len(state.revisions) and not seen.values.hold_for(call)


def _is_same(call: PreparedCall, approved: PreparedCall | None) -> bool:
    return approved is not None and approved.fingerprint in call.fingerprints


def unprepared_call(state: RunState, node: Node) -> PreparedCall | None:
    """The step's call, if it can be made with no further look at its arguments: as a gate showed it, or else bare."""
    tool = state.tool_of(node)
    if not (tool and node.plain) or tool.in_workflow:
        return None
    bare = PreparedCall(step=node.id, tool=node.tool)
    if not authorize(state, bare).allowed or (tool.writes and (state.writes.has_reusable or _skips_some(state))):
        return None
    return state.approvals.cleared.get(node.id, bare)


def _skips_some(state: RunState) -> bool:
    return bool(state.approvals.current and state.approvals.current.skipped)


def to_confirm(state: RunState, calls: Sequence[PreparedCall]) -> list[PreparedCall]:
    """Those that must wait at a confirm gate. One that only reuses an earlier result does nothing, and need not."""
    return [call for call in state.writes.not_reused(calls) if authorize(state, call).decision == "ask"]
