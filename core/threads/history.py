"""What a run remembers of the earlier runs of its thread, with the origins of each part."""

from collections.abc import Iterable, Iterator

from ..approvals.decisions import AnswerDecision
from ..base.data import Frozen
from ..base.values import Value
from ..kinds import AnyRunState, Event
from ..policy.origins import Origins, joined
from ..runs import events as e
from ..runs.answers import standing_answer
from ..runs.state import RunState
from .order import WITHDRAWN

_WRITES_KEPT = 20
_EARLIER = ", earlier in the thread"
_UNTRACED: Origins = ("a run with no policy",)


class Part(Frozen):
    label: str
    """Jalon's own words."""
    value: Value | None = None
    """A reference wherever the store has the data, so that what is erased of one run is gone from the next."""
    origins: Origins = ()


class Exchange(Frozen):
    """One earlier run: its request, its questions, its writes and its answer."""

    joined_at: str
    parts: tuple[Part, ...]


class History(Frozen):
    exchanges: tuple[Exchange, ...]
    """The oldest first."""
    characters: int
    """Shown of each value."""
    is_cut: bool = False

    @property
    def origins(self) -> Origins:
        return joined(*(part.origins for each in reversed(self.exchanges) for part in each.parts))


def exchange_of(run: str, events: Iterable[Event]) -> Exchange | None:
    """None if the run never had its turn: it still waits, was cancelled as it waited, or is an outside call."""
    state, said = AnyRunState(run), list[Part]()
    own: dict[str, tuple[Origins, Origins]] = {}
    for event in events:
        state.apply(event)
        match event:
            case e.GateOpened(gate=gate) if gate.kind == "question":
                said.append(_part("You asked", gate.text, joined(_everything(state), _children(state))))
            case e.Decided(decision=AnswerDecision(text=text)):
                said.append(_part("They replied", Value.of(text)))
            case e.StepFinished() if state.policy and event.outcome.key:  # now, since a later plan may reuse its id
                origins = state.policy.origins
                own[event.outcome.key] = origins.of_call(state.steps[event.step].node), origins.of_use((event.step,))
            case _:
                pass
    if state.thread is None:
        return None
    given = state.started.untrusted
    request = _part("They wrote", state.started.request, given.request if given else ())
    return Exchange(joined_at=state.thread.at, parts=(request, *said, *_writes(state, own), *_ending(state)))


def _writes(state: RunState, own: dict[str, tuple[Origins, Origins]]) -> Iterator[Part]:
    """`own` has the origins of the arguments and of the output of the writes that the run made itself, by key."""
    standing, everything = state.writes.standing, joined(_everything(state), _children(state))
    if len(standing) > _WRITES_KEPT:
        yield Part(label=f"[cut: {len(standing) - _WRITES_KEPT:,} earlier writes]")
    for write in standing[-_WRITES_KEPT:]:
        of_args, of_output = own.get(write.key, (everything, everything))
        yield _part(f"You called {write.tool} with", write.outcome.args, of_args)
        yield _part("It returned", write.outcome.output, of_output)
    in_flight = (each.node for each in state.steps.values() if each.started and not each.outcome)
    unknown = (
        *(tool for _, tool in state.unknown_writes()),
        *(write.tool for write in state.writes.unknown.values()),
        *(node.tool for node in in_flight if state.is_write(node)),
    )
    for tool in dict.fromkeys(unknown):
        yield Part(label=f"Nobody knows whether your call of {tool} happened. Do not repeat it.")


def _ending(state: RunState) -> Iterator[Part]:
    if words := standing_answer(state) or (state.result if state.status == "completed" else None):
        yield _part("You answered", words, _everything(state))
    if state.stop and state.stop.reason == WITHDRAWN:
        yield Part(label="They wrote again while you waited for a person, so nothing more of this was done.")
    elif state.status != "completed":
        how = state.status if state.ended else "cut short"
        yield Part(label=f"This ended unfinished ({how}), so nothing more of it was done.")


def _everything(state: RunState) -> Origins:
    return state.policy.origins.everything if state.policy else _UNTRACED


def _children(state: RunState) -> Origins:
    """A child that died has not told its parent what it saw."""
    return ("the work of another agent",) if state.tree.children else ()


def _part(label: str, value: Value | None, origins: Origins = ()) -> Part:
    earlier = joined(origin.removesuffix(_EARLIER) + _EARLIER for origin in origins)
    return Part(label=label, value=value and value.reference(), origins=earlier if value else ())
