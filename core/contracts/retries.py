"""The activity with which a retry takes over from the run before it."""

from ..base.data import Frozen
from ..runs.calls import PreparedCall
from .activities import ActivitySpec, Events, Nothing
from .calls import WriteInput


class UnsettledWrite(Frozen):
    """A write, or an undo, of which the earlier run never learned whether it happened."""

    write: WriteInput
    shown: PreparedCall
    idempotent: bool


class Handover(Events):
    """While there are doubts, it has no events."""

    doubts: tuple[UnsettledWrite, ...] = ()


CARRY_OVER = ActivitySpec("jalon.carry_over", Nothing, Handover, journalled=True, abandonable=True)
