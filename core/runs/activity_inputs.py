"""What a run hands to an activity about its steps, worked out from its state."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from ..base.data import JsonObject, digest_of
from ..contracts.calls import (
    LookAhead,
    PrepareInput,
    ReadCall,
    ReadInput,
    RulesInput,
    Scope,
    StepAhead,
    StepToPrepare,
    ToolCall,
    Totals,
)
from ..contracts.workflows import RunRef
from ..plans.compiled import Node
from ..plans.expressions import INPUT
from ..policy.origins import OriginTracker
from .calls import PreparedCall
from .state import RunState


def scope_of(state: RunState, names: Iterable[str]) -> Scope:
    assert state.outline
    return Scope(plan=state.outline.plan.reference(), sources=state.sources(names), literal=state.outline.literal)


def key_of(run: RunRef, state: RunState, node: Node, call: PreparedCall) -> str:
    """The same whenever this call is made again, by a retry, a restart or a reset, and for no other call.

    An item is known by its arguments and not by its position, which a reset can change.
    """
    place: list[object] = [state.round, node.id, node.fingerprint]
    if call.item is not None:
        before = (state.steps[node.id].calls or ())[: call.item]
        place += [call.fingerprint, sum(other.fingerprint == call.fingerprint for other in before)]
    return digest_of(run.origin, run.id, place)[:32]


def call_of(run: RunRef, state: RunState, node: Node, call: PreparedCall) -> ToolCall:
    tool = state.setup.tools[call.tool or ""]
    args = call.args and call.args.reference()
    # An equal write whose outcome is unknown is taken up under its own key, so that it is settled and not repeated.
    unsettled = state.writes.equal_to(call)
    key = (unsettled and unsettled.outcome.key) or key_of(run, state, node, call)
    return ToolCall(step=call.id, tool=tool.name, digest=tool.digest, key=key, args=args)


def one_read(state: RunState, call: ToolCall, scope: Scope | None) -> ReadInput:
    return ReadInput(waves=((ReadCall(**vars(call)),),), scope=scope, seconds=state.ledger.left("wall_time"))


def fused_reads(run: RunRef, state: RunState, waves: Sequence[Sequence[Node]]) -> ReadInput:
    inside = {node.id for wave in waves for node in wave}

    def read(node: Node) -> ReadCall:
        call = call_of(run, state, node, PreparedCall(step=node.id, tool=node.tool))
        return ReadCall(
            **vars(call), after=tuple(name for name in node.after if name in inside), tolerant=node.tolerant
        )

    outside = dict.fromkeys(name for wave in waves for node in wave for name in node.sources if name not in inside)
    return ReadInput(
        waves=tuple(tuple(map(read, wave)) for wave in waves),
        scope=scope_of(state, outside),
        at_once=state.setup.options.max_parallel,
        seconds=state.ledger.left("wall_time"),
    )


def prepare_input(state: RunState, nodes: Sequence[Node]) -> PrepareInput:
    wanted = (StepToPrepare(step=node.id, extracted=node.extracted) for node in nodes)
    sources = dict.fromkeys(name for node in nodes for name in node.sources)
    return PrepareInput(steps=tuple(wanted), scope=scope_of(state, sources), brief=state.setup.brief)


def look_ahead(state: RunState, nodes: Iterable[Node], calls: Mapping[str, Sequence[PreparedCall]]) -> LookAhead:
    """`calls` are those of the steps that have been prepared."""

    def ahead(node: Node) -> StepAhead:
        seen = state.approvals.seen.get(node.fingerprint)
        return StepAhead(
            step=node.id,
            extracted=node.extracted,
            fingerprint=node.fingerprint,
            tolerant=node.tolerant,
            calls=tuple(calls[node.id]) if node.id in calls else None,
            **(_origins(state.policy.origins, node) if state.policy else {}),
            earlier=seen and seen.planned and seen.planned.reference(),
        )

    nodes = [node for node in nodes if state.tool_of(node)]
    known = {*state.readable, *state.approvals.left_out, INPUT}  # a step that is left out gives null
    return LookAhead(
        steps=tuple(map(ahead, nodes)),
        scope=scope_of(state, dict.fromkeys(name for node in nodes for name in node.sources if name in known)),
        brief=state.setup.brief,
        agent=state.setup.agent,
        terms=state.terms,
        calls_left=int(state.ledger.left("tool_calls")),
        totals=totals_of(state),
        by_model=not state.revisions or any(each.origin in ("planner", "cache") for each in state.revisions),
        reusable=_reusable(state),
    )


def prepared_calls(state: RunState, nodes: Iterable[Node]) -> dict[str, list[PreparedCall]]:
    """Of those steps that have been prepared: the calls that they have yet to make."""
    left_out = state.approvals.left_out
    ready = (node for node in nodes if state.steps[node.id].calls is not None)
    return {node.id: [call for call in state.pending_calls(node) if call.id not in left_out] for node in ready}


def rules_input(state: RunState, calls: Sequence[PreparedCall]) -> RulesInput:
    setup, totals = state.setup, totals_of(state)
    return RulesInput(
        calls=tuple(calls), brief=setup.brief, agent=setup.agent, totals=totals, reusable=_reusable(state)
    )


def totals_of(state: RunState) -> Totals:
    return Totals(round=state.round, uncounted=tuple(state.policy.uncounted if state.policy else ()))


def _origins(origins: OriginTracker, node: Node) -> JsonObject:
    return {"origins": origins.in_words(node), "steering": origins.steering(node)}


def _reusable(state: RunState) -> dict[str, int]:
    done = (write.outcome for write in state.writes.reusable if write.outcome.status == "completed")
    return Counter(outcome.fingerprint for outcome in done if outcome.fingerprint)
