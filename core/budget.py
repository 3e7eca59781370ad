"""What a run may spend, and the ledger that holds it to that."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, TypeAlias, get_args

from .data import Frozen

Dimension: TypeAlias = Literal["steps", "tool_calls", "wall_time", "tokens", "depth", "spawns"]
DIMENSIONS: tuple[Dimension, ...] = get_args(Dimension)


class Limits(Frozen):
    steps: int
    tool_calls: int
    wall_time: float
    """Seconds of working time: waiting for a person, or for an outage to end, costs nothing."""
    tokens: int | None = None
    depth: int = 2
    spawns: int = 3


class Usage(Frozen):
    """What one model call cost."""

    role: str
    model: str
    input_tokens: int = 0
    output_tokens: int = 0
    seconds: float = 0

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens
