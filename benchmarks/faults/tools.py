"""A tool of each kind. Each call has a name of its own, by which the ledger knows it."""

import asyncio

from benchmarks.faults.ledger import Ledger
from jalon.activities import ToolContext, ToolError, tool

WRITES = ("plain", "plain_async", "idempotent", "checked", "confirmed")
ONCE = "plain_once"
REFUSAL = "it always refuses"
PER_SECOND = 2
AT_ONCE = 2


def effects(ledger: Ledger, name: str, tool: str) -> int:
    """How many times a write took effect. The system behind an idempotent tool ignores a key that it has seen."""
    keys = [entry.key for entry in ledger.find(name, "acted")]
    return len(set(keys) if tool == "idempotent" else keys)


def _call(ctx: ToolContext, name: str, before: float = 0, after: float = 0) -> str:
    """Act, with some seconds of waiting before and after."""
    ledger = Ledger.of(ctx)
    ledger.reach(name, "began", ctx.idempotency_key, before)
    ledger.reach(name, "acted", ctx.idempotency_key, after)
    ledger.note(name, "returned")
    return name


read = tool(name="read", read_only=True)(_call)
quick_read = tool(name="quick_read", read_only=True, quick=True)(_call)
plain = tool(name="plain")(_call)
idempotent = tool(name="idempotent", idempotent=True)(_call)
checked = tool(name="checked")(_call)
confirmed = tool(name="confirmed", confirm=True)(_call)
plain_once = tool(name=ONCE, once="{{name}}")(_call)
checked_once = tool(name="checked_once", once="{{name}}")(_call)
limited_read = tool(name="limited_read", read_only=True, concurrency=AT_ONCE)(_call)
limited = tool(name="limited", rate=f"{PER_SECOND}/s")(_call)


@tool
async def plain_async(ctx: ToolContext, name: str, before: float = 0, after: float = 0) -> str:
    """Act on the worker's event loop, where a cancellation would stop the call midway."""
    ledger = Ledger.of(ctx)
    for moment, linger in (("began", before), ("acted", after)):
        ledger.note(name, moment, ctx.idempotency_key)
        await asyncio.sleep(linger)
        while ledger.is_held(name, moment):
            await asyncio.sleep(0.05)
    ledger.note(name, "returned")
    return name


@tool(read_only=True)
def refuse() -> None:
    """Fail, so that the run has to undo its writes."""
    raise ToolError(REFUSAL)


@limited.check
@checked_once.check
@checked.check
def _(ctx: ToolContext, name: str) -> str | None:
    return name if any(entry.key == ctx.idempotency_key for entry in Ledger.of(ctx).find(name, "acted")) else None


@plain.undo
@checked.undo
def _(ctx: ToolContext, name: str, after: float = 0) -> None:
    Ledger.of(ctx).reach(name, "undone", ctx.idempotency_key, after)
