"""A tool's `rate` and `concurrency`: whether a call may start, and how soon one that may not should look again."""

import re
from typing import NamedTuple

from ..base.data import Frozen
from ..base.errors import JalonError
from ..base.tools import ToolSpec

LONGEST_PAUSE = 20
"""In seconds, between two looks of a run that waits."""

_RATE = re.compile(r"([1-9]\d{0,8}) */ *([1-9]\d{0,3})? *(s|sec|second|m|min|minute|h|hour|d|day)s?")
_SECONDS = {"s": 1, "m": 60, "h": 3_600, "d": 86_400}
_PACE = 0.1


class Rate(NamedTuple):
    calls: int
    seconds: int


def read_rate(text: str) -> Rate:
    if text.endswith("ms") or not (found := _RATE.fullmatch(text.strip())):
        raise JalonError(f'"{text}" is not a rate: write "5/s", "100/min", "3/10s" or "1000/day"')
    return Rate(int(found[1]), int(found[2] or 1) * _SECONDS[found[3][0]])


class Load(NamedTuple):
    """What stands before one call."""

    ahead: int
    """The calls that have waited longer."""
    running: int
    recent: int
    """Those that began within the rate's period."""


class CallLimits(Frozen):
    tool: str
    rate: Rate | None = None
    concurrency: int | None = None

    @classmethod
    def of(cls, spec: ToolSpec) -> "CallLimits | None":
        if spec.rate is None and spec.concurrency is None:
            return None
        return cls(tool=spec.name, rate=read_rate(spec.rate) if spec.rate else None, concurrency=spec.concurrency)

    def admit(self, load: Load) -> bool:
        """Room is kept for those ahead, so that no call waits for ever."""
        in_rate = self.rate is None or load.recent + load.ahead < self.rate.calls
        return in_rate and (self.concurrency is None or load.running + load.ahead < self.concurrency)

    @property
    def pace(self) -> float:
        """A guess at the seconds that each call ahead will take."""
        return self.rate.seconds / self.rate.calls if self.rate else _PACE / (self.concurrency or 1)


def pause(looks: int, ahead: int = 0, pace: float = 0) -> float:
    """Before the next look. Only the front of a queue looks often, so a long one costs little more than a short one."""
    return min(min(0.05 * (looks + 1), 1) + ahead * pace, LONGEST_PAUSE)
