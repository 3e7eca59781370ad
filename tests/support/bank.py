"""Tools that keep a record of what was really done to them, and steps that call them."""

import asyncio
from collections import defaultdict
from typing import Any

from jalon.activities import ToolContext, ToolError, tool


def step(id, tool=None, /, *, after=(), when=None, for_each=None, on_error=None, description=None, **args):
    options = {"depends_on": list(after), "when": when, "for_each": for_each, "on_error": on_error}
    fields = {"tool": tool, "args": args if tool else None, "description": description, **options}
    return {"id": id, **{name: value for name, value in fields.items() if value}}


def plan(*steps, **fields):
    return {"steps": list(steps), **fields}


async def until(run, condition):
    async for report in run.watch():
        if condition(report):
            return report
    raise AssertionError(f"the run ended as {report.status} ({report.reason}) first")


class Bank:
    """`hold(name)` makes calls with that name or value wait; `reached[name]` is set when one arrives."""

    def __init__(self):
        self.reads, self.paid, self.undone, self.keys = [], [], [], []
        self.reached = defaultdict(asyncio.Event)
        self._held = {}

        @tool(read_only=True)
        async def echo(value: Any = None) -> Any:
            """Give a value back."""
            self.reads.append(value)
            await self._arrive(value)
            return value

        @tool(read_only=True, quick=True)
        async def glance(value: Any = None) -> Any:
            """Give a value back, quickly."""
            return await echo(value)

        @tool(read_only=True)
        async def missing() -> str:
            """Never find anything."""
            raise ToolError("there is no such thing")

        @tool
        async def pay(ctx: ToolContext, to: str, amount: int = 1) -> dict:
            """Pay someone."""
            await self._arrive(to)
            if to == "nobody":
                raise ToolError("there is no such account")
            self.paid.append((to, amount))
            self.keys.append(ctx.idempotency_key)
            return {"to": to, "amount": amount}

        @pay.preview
        def _(to: str, amount: int = 1):
            return f"Pay {amount} to {to}"

        @pay.undo
        def _(result: dict):
            if result["to"] == "keeper":
                raise ToolError("it has been spent")
            self.undone.append(result["to"])

        @tool(confirm=True)
        async def wire(ctx: ToolContext, to: str, amount: int = 1) -> dict:
            """Pay someone abroad, for good."""
            return await pay(ctx, to, amount)

        self.tools = [echo, glance, missing, pay, wire]

    def hold(self, *names):
        self._held |= {name: asyncio.Event() for name in names}

    def release(self, *names):
        for name in names or self._held:
            self._held[name].set()

    async def _arrive(self, name):
        if isinstance(name, str):
            self.reached[name].set()
            if name in self._held:
                await self._held[name].wait()
