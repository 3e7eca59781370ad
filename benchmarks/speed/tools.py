"""The benchmark's step as each kind of tool."""

import time

from benchmarks.speed.work import step
from jalon.activities import tool


@tool(read_only=True)
async def read(value: int, seconds: float = 0, chain: int = 0) -> int:
    """An ordinary read."""
    return await step(value + chain, seconds)


@tool(read_only=True, quick=True)
async def quick(value: int, seconds: float = 0, chain: int = 0) -> int:
    """A read that skips the round trip to the server."""
    return await step(value + chain, seconds)


@tool
async def write(value: int, seconds: float = 0, chain: int = 0) -> int:
    """A write, which is claimed before it is made."""
    return await step(value + chain, seconds)


@tool
async def clock() -> float:
    """A write that tells when it started."""
    return time.time()
