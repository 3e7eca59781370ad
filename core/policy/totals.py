"""Which of a run's calls no longer count toward running totals, because they were judged and then not made."""

from ..base.data import Frozen
from ..runs.steps import StepRecord

NO_ITEM = -1


class Uncounted(Frozen):
    round: int
    step: str
    made: tuple[int, ...] = ()
    """The items that were made, and so still count."""


def uncounted(record: StepRecord, round: int) -> Uncounted | None:
    """Of a step that has ended or is given up. None if all of its calls were made."""
    outcomes = record.items if record.node.each else {NO_ITEM: record.outcome}
    made = [item for item, each in outcomes.items() if each and each.called and each.status in ("completed", "unknown")]
    if record.status in ("completed", "unknown") and len(made) == len(outcomes):
        return None
    return Uncounted(round=round, step=record.node.id, made=tuple(made))
