"""The operation that tells the host's hooks of a gate, or of a run's end."""

from ..base.data import Frozen
from .activities import ActivitySpec, Nothing

ON_GATE = "on_gate"
ON_END = "on_end"


class HookInput(Frozen):
    gate: str | None = None
    """The gate that has opened. With none, the run has ended."""
    reminder: int | None = None
    """From 1."""
    notify: int | None = None
    """The position of the URL to tell, in place of the hook."""

    @property
    def name(self) -> str:
        return "notify" if self.notify is not None else ON_GATE if self.gate else ON_END


CALL_HOOK = ActivitySpec("jalon.hook", HookInput, Nothing, journalled=True)
