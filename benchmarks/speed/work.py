"""The work that every engine is given: chains of steps, each step fed by the one before it."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import reduce
from typing import TypeAlias

Runner: TypeAlias = Callable[[int], Awaitable[list[int]]]
"""Makes one run from a seed, and gives the last value of each chain."""
Prepare: TypeAlias = Callable[["Work", str], Runner]
"""Readies an engine for some work in one of its forms. That is not timed."""


@dataclass(frozen=True)
class Work:
    chains: tuple[tuple[float, ...], ...]
    """The seconds that each step waits. Chain `n` of a run starts from the run's seed plus `n`."""
    runs: int = 1
    """Started at once."""

    @classmethod
    def idle(cls, steps: int, *, chains: int = 1, runs: int = 1) -> "Work":
        return cls(((0.0,) * steps,) * chains, runs)

    @property
    def critical_path(self) -> float:
        return max(map(sum, self.chains))

    def warm_up(self) -> "Work":
        return replace(
            self, chains=tuple((0.0,) * min(len(chain), 20) for chain in self.chains), runs=min(self.runs, 3)
        )

    def expected(self, seed: int) -> list[int]:
        return [reduce(lambda value, _: _next(value), chain, seed + n) for n, chain in enumerate(self.chains)]


SKEWED = Work(tuple(tuple(0.8 if place == chain else 0.1 for place in range(4)) for chain in range(4)))


def _next(value: int) -> int:
    """Values do not recur, so no cache and no store that keeps a value once can spare an engine any work."""
    return (value * 48_271 + 1) % (2**31 - 1)


async def step(value: int, seconds: float) -> int:
    if seconds:
        await asyncio.sleep(seconds)
    return _next(value)


def blocking_step(value: int, seconds: float) -> int:
    if seconds:
        time.sleep(seconds)
    return _next(value)
