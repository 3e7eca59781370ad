"""The operation that tells the host's hooks of a gate, or of a run's end."""

from ..data import Frozen
from .operations import Nothing, Operation

ON_GATE = "on_gate"
ON_END = "on_end"


class News(Frozen):
    gate: str | None = None
    """The gate that has opened. With none, the run has ended."""


CALL_HOOK = Operation("jalon.hook", News, Nothing, journalled=True)
