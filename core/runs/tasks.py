"""What a run hands to an activity about its steps, worked out from its state."""

from collections.abc import Iterable, Sequence

from ..contracts.calls import Call, Preparing, Read, Reads, Scope, Wanted
from ..contracts.workflows import RunRef
from ..data import digest_of
from ..plans.outline import Node
from .calls import Prepared
from .state import RunState


def scope_of(state: RunState, names: Iterable[str]) -> Scope:
    assert state.outline
    return Scope(plan=state.outline.plan.reference(), sources=state.sources(names), literal=state.outline.literal)


def key_of(run: RunRef, state: RunState, node: Node, call: Prepared) -> str:
    """The same whenever this call is made again, by a retry, a restart or a reset, and for no other call.

    An item is known by its arguments and not by its position, which a reset can change.
    """
    place: list[object] = [state.round, node.id, node.fingerprint]
    if call.item is not None:
        before = (state.steps[node.id].calls or ())[: call.item]
        place += [call.fingerprint, sum(other.fingerprint == call.fingerprint for other in before)]
    return digest_of(run.origin, run.id, place)[:32]


def call_of(run: RunRef, state: RunState, node: Node, call: Prepared) -> Call:
    tool = state.setup.tools[call.tool or ""]
    args = call.args and call.args.reference()
    return Call(step=call.id, tool=tool.name, digest=tool.digest, key=key_of(run, state, node, call), args=args)


def one_read(state: RunState, call: Call, scope: Scope | None) -> Reads:
    return Reads(waves=((Read(**vars(call)),),), scope=scope, seconds=state.ledger.left("wall_time"))


def fused_reads(run: RunRef, state: RunState, waves: Sequence[Sequence[Node]]) -> Reads:
    inside = {node.id for wave in waves for node in wave}

    def read(node: Node) -> Read:
        call = call_of(run, state, node, Prepared(step=node.id, tool=node.tool))
        return Read(**vars(call), after=tuple(name for name in node.after if name in inside), tolerant=node.tolerant)

    outside = dict.fromkeys(name for wave in waves for node in wave for name in node.sources if name not in inside)
    return Reads(
        waves=tuple(tuple(map(read, wave)) for wave in waves),
        scope=scope_of(state, outside),
        at_once=state.setup.options.max_parallel,
        seconds=state.ledger.left("wall_time"),
    )


def preparing(state: RunState, nodes: Sequence[Node]) -> Preparing:
    wanted = (Wanted(step=node.id, extracted=node.extracted) for node in nodes)
    sources = dict.fromkeys(name for node in nodes for name in node.sources)
    return Preparing(steps=tuple(wanted), scope=scope_of(state, sources), brief=state.setup.brief)
