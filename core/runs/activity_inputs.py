"""What a run hands to an activity about its steps, worked out from its state."""

from collections.abc import Iterable, Sequence

from ..base.data import digest_of
from ..contracts.calls import PrepareInput, ReadCall, ReadInput, Scope, StepToPrepare, ToolCall
from ..contracts.workflows import RunRef
from ..plans.compiled import Node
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
    return ToolCall(step=call.id, tool=tool.name, digest=tool.digest, key=key_of(run, state, node, call), args=args)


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
