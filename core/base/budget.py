"""What a run may spend, and the ledger that holds it to that."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeAlias, get_args

from .data import Frozen, JsonObject

Dimension: TypeAlias = Literal["steps", "tool_calls", "wall_time", "tokens", "depth", "spawns", "cost"]
DIMENSIONS: tuple[Dimension, ...] = get_args(Dimension)
COUNTED: tuple[Dimension, ...] = ("steps", "tool_calls", "tokens", "spawns", "cost")
"""The dimensions that children share out. Children at work together spend time and depth side by side."""


class Limits(Frozen):
    steps: int
    tool_calls: int
    wall_time: float
    """Seconds of working time: waiting for a person, or for an outage to end, costs nothing."""
    tokens: int | None = None
    depth: int = 2
    spawns: int = 3
    cost: float | None = None
    """US dollars."""


class Usage(Frozen):
    """What one model call cost."""

    role: str
    model: str
    input_tokens: int = 0
    output_tokens: int = 0
    seconds: float = 0
    cache_read_tokens: int = 0
    """A part of the input, as `cache_write_tokens` is."""
    cache_write_tokens: int = 0
    reasoning_tokens: int = 0
    """A part of the output."""
    cost: float | None = None
    """In US dollars, if the model has a known price."""

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens


class Lease(Frozen):
    """The part of a parent's budget that a child holds until it reports."""

    limits: Limits
    clock: float
    """The parent's working time when the lease was carved."""
    levels: int
    """The depth that the child itself takes up: 1 for a delegate, 0 for a crew's task."""

    @property
    def whole(self) -> dict[Dimension, float]:
        return {dimension: getattr(self.limits, dimension) or 0 for dimension in DIMENSIONS}


@dataclass
class Ledger:
    limits: Limits
    used: dict[Dimension, float] = field(default_factory=lambda: dict.fromkeys(DIMENSIONS, 0))
    leases: dict[str, Lease] = field(default_factory=dict[str, Lease])
    held_to_thread: bool = False
    """Its limit on cost is what its thread has left."""

    def hold_to_thread(self, cost_left: float | None) -> None:
        if cost_left is not None and cost_left < self.left("cost"):
            self.limits, self.held_to_thread = self.limits.model_copy(update={"cost": cost_left}), True

    def left(self, dimension: Dimension) -> float:
        limit: float | None = getattr(self.limits, dimension)
        if limit is None:
            return math.inf
        if dimension == "depth":
            return limit
        leased = sum(getattr(lease.limits, dimension) for lease in self.leases.values()) if dimension in COUNTED else 0
        return max(0, limit - self.used[dimension] - leased)

    def lacks(self, *dimensions: Dimension) -> Dimension | None:
        """The first of these that has run out."""
        return next((dimension for dimension in dimensions if self.left(dimension) <= 0), None)

    def explain(self, dimension: Dimension) -> str:
        used, limit = self.used[dimension], getattr(self.limits, dimension)
        if dimension == "cost" and self.held_to_thread:
            return f"its thread had ${limit:g} left, which is too little: raise `thread_cost`, or start another thread"
        return f"the {dimension} budget ran out ({used:g} of {limit:g} used): raise it with --budget {dimension}=N"

    @property
    def clock(self) -> float:
        return self.used["wall_time"]

    def charge(self, usage: Usage) -> None:
        self.used["tokens"] += usage.tokens
        self.used["cost"] += usage.cost or 0
        self.work(usage.seconds, since=self.clock)

    def work(self, seconds: float, since: float) -> None:
        """Charges work that began when the clock read `since`, so that work done side by side costs its longest."""
        self.used["wall_time"] = max(self.clock, since + seconds)

    def carve(self, shares: int = 1, levels: int = 1, kept: Mapping[Dimension, int] | None = None) -> Lease:
        """One of `shares` even parts of what is left, less what is `kept`. It is only held once it is in `leases`."""
        spare = {name: max(0, self.left(name) - (kept or {}).get(name, 0)) for name in COUNTED}
        even = {name: left / shares for name, left in spare.items() if left != math.inf}
        parts: JsonObject = {name: part if name == "cost" else math.ceil(part) for name, part in even.items()}
        limits = Limits(wall_time=self.left("wall_time"), depth=self.limits.depth - levels, **parts)
        return Lease(limits=limits, clock=self.clock, levels=levels)

    def settle(self, child: str, spent: Mapping[Dimension, float] | None) -> None:
        """Takes a lease back. A child that did not report may have spent all of it."""
        lease = self.leases.pop(child)
        spent = lease.whole if spent is None else spent
        for dimension in COUNTED:
            self.used[dimension] += spent.get(dimension, 0)  # Release 0.1 reported no cost.
        self.used["depth"] = max(self.used["depth"], lease.levels + spent["depth"])
        self.work(spent["wall_time"], since=lease.clock)
