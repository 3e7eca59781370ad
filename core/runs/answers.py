"""What a run left undone, and when a model words its answer after the work."""

from collections.abc import Iterator
from typing import Literal

from ..base.data import Frozen, clip
from ..base.limits import INLINE_BYTES
from ..base.values import Value
from .calls import Outcome, call_id
from .state import RunState
from .steps import StepRecord


class NotDone(Frozen):
    """A write, or work for another agent, that was planned and did not happen."""

    step: str
    tool: str
    why: Literal["skipped", "rejected", "empty", "failed"]
    detail: str

    def __str__(self) -> str:
        return f"{self.step} ({self.tool}): {self.detail}"


def not_done(state: RunState) -> list[NotDone]:
    """Of all the run's revisions."""
    return [each for record in state.steps.values() for each in _not_done(state, record)]


def result_is_stale(state: RunState) -> bool:
    """Whether a model worded the plan's result for writes other than those that were made."""
    if not (state.revisions and state.revisions[-1].worded):
        return False
    undone = (each for node in state.nodes for each in _not_done(state, state.steps[node.id]))
    return state.revisions[-1].origin == "edit" or any(undone)


def plain_result(state: RunState) -> str:
    """Stands for a stale result until a model has worded it again, and for good if none can."""
    done = ", ".join(f"{write.step} ({write.tool})" for write in state.writes.standing) or "none"
    return clip(
        " ".join([f"Writes made: {done}.", *(f"Not done: {each}." for each in not_done(state))]), INLINE_BYTES // 8
    )


def wants_answer(state: RunState) -> bool:
    """Whether a person asked in words, and is to get words. Nobody reads those of a child run."""
    in_words = not state.revisions or state.revisions[0].origin != "supplied"
    return state.setup.options.answer and in_words and state.started.root in (None, state.id)


def standing_answer(state: RunState) -> Value | None:
    """An answer is written before any undoing, which would make it untrue."""
    undoing = state.stop and state.stop.undo and state.writes.made
    return state.answered.text if state.answered and not undoing else None


def _not_done(state: RunState, record: StepRecord) -> Iterator[NotDone]:
    if (tool := state.tool_of(record.node)) is None or tool.read_only:
        return
    name, each = record.node.id, record.node.each

    def entry(step: str, why: Literal["skipped", "rejected", "empty", "failed"], detail: str) -> NotDone:
        return NotDone(step=step, tool=tool.name, why=why, detail=clip(detail, 300))

    for item, outcome in (*sorted(record.items.items()), (None, record.outcome)):
        match outcome:
            case Outcome(status="skipped", error=error):
                yield entry(call_id(name, item), "skipped", error or "its condition was false")
            case Outcome(status="failed", called=False, error=str(error)) if error.startswith("rejected"):
                yield entry(call_id(name, item), "rejected", error)
            # Any other failure ends the revision, and is reported as that.
            case Outcome(status="failed", error=error) if record.node.tolerant:
                yield entry(call_id(name, item), "failed", f"it failed: {error}")
            case _:
                pass
    if record.filtered_out:
        yield entry(name, "skipped", f"its condition was false for {record.filtered_out:,} of its items")
    elif each and record.status == "completed" and not record.items:
        yield entry(name, "empty", "its list was empty")
