"""What the critic makes of a finished attempt."""

from typing import Literal

from ..base.data import Frozen


class Correction(Frozen):
    kind: str
    description: str
    suggestion: str = ""


class Verdict(Frozen):
    status: Literal["passed", "failed", "unavailable", "off"]
    corrections: tuple[Correction, ...] = ()
    reason: str | None = None
    """Why the verdict is unavailable."""
