"""What one run may make of a write that another has claimed and not finished."""

from collections.abc import Iterable
from typing import Literal, NamedTuple, TypeAlias

from ..base.data import Frozen, JsonObject
from ..runs.calls import PreparedCall
from ..runs.state import RunState


class Unfinished(NamedTuple):
    """What is known of the write."""

    state: Literal["running", "revoked", "ended", "failed"]
    """Its claim's."""
    only_attempt: bool = False
    """No earlier attempt can have called the tool."""
    heard: bool = False
    """Its worker has lately said that the attempt is alive."""
    ruled_out: bool = False
    """Its own run, a check or a person has found that it did not happen."""
    abandoned: bool = False
    """Its run will do no more about it."""


Standing: TypeAlias = Literal["absent", "pending", "in doubt"]


def standing_of(write: Unfinished) -> Standing:
    """That a later attempt did nothing proves nothing: an idempotent write is tried again while it is in doubt."""
    if write.ruled_out or (write.state in ("revoked", "failed") and write.only_attempt):
        return "absent"
    return "in doubt" if write.abandoned and not (write.state == "running" and write.heard) else "pending"


def given_up(events: Iterable[JsonObject], key: str) -> bool:
    """Whether a run's journal has the write as one that did not happen."""
    outcomes = (event["outcome"] for event in events if event["type"] == "step_finished")
    statuses = [outcome["status"] for outcome in outcomes if outcome.get("key") == key]
    return statuses[-1:] in (["failed"], ["cancelled"])


class Doubt(Frozen):
    """A write that its run has left behind, of which only a person can say whether it happened."""

    key: str
    attempt: int
    run: str
    call: PreparedCall
    is_undo: bool = False

    @property
    def place(self) -> str:
        return f"{PLACE}{self.key}/{self.attempt}"

    @property
    def reason(self) -> str:
        what = "its undo of this write" if self.is_undo else "this write of it"
        return f'This run waits for run "{self.run}", which has stopped. Nobody knows whether {what} happened.'


PLACE = "left/"
"""Begins the place of a gate that asks about a `Doubt`."""


def call_left(state: RunState, key: str) -> PreparedCall:
    """For showing: the run's write of that key, or else the one that it had begun when its journal stopped."""
    for write in state.writes.made:
        if write.key == key:
            return PreparedCall(step=write.step, tool=write.tool, args=write.outcome.args)
    for step, record in reversed(state.steps.items()):
        for item in record.started if state.is_write(record.node) else ():
            outcome = record.outcome if item is None else record.items.get(item)
            if (outcome.key == key if outcome else True) and (item is not None or not record.node.each):
                prepared = next((call.args for call in record.calls or () if call.item == item), None)
                return PreparedCall(
                    step=step, item=item, tool=record.node.tool, args=outcome.args if outcome else prepared
                )
    return PreparedCall(step=key)
