"""The backend's worker: the only process that has the tools, and the database that they use."""

import asyncio
import os
import sqlite3
from contextlib import closing, suppress
from datetime import timedelta

from temporalio.client import Client
from temporalio.envconfig import ClientConfig
from temporalio.worker import Worker

from jalon.activities import ToolContext, tool
from jalon.core import GateReport
from jalon.worker import JalonPlugin


@tool(read_only=True)
async def get_balance(ctx: ToolContext, account: str) -> int:
    """The credit on an account, in cents."""
    return ctx.deps.execute("SELECT coalesce(sum(cents), 0) FROM credits WHERE account = ?", [account]).fetchone()[0]


@tool(idempotent=True)
async def add_credit(ctx: ToolContext, account: str, cents: int) -> dict[str, str | int]:
    """Add credit to an account."""
    user = ctx.context["user"]  # from the web request: no plan or model can say otherwise
    ctx.deps.execute("INSERT OR IGNORE INTO credits VALUES (?, ?, ?, ?)", [ctx.idempotency_key, account, cents, user])
    return {"cents": cents, "asked_by": user}


def on_gate(ctx: ToolContext, gate: GateReport) -> None:
    """Where a real backend would post to chat."""
    print(f"{ctx.context['user']} needs an approval: POST /runs/{ctx.run_id}/gates/{gate.id}/approve", flush=True)


async def main() -> None:
    client = await Client.connect(**{"target_host": "127.0.0.1:7233", **ClientConfig.load_client_connect_config()})
    with closing(sqlite3.connect("credits.db", isolation_level=None)) as database:
        database.execute("CREATE TABLE IF NOT EXISTS credits (id PRIMARY KEY, account, cents, asked_by)")
        model = os.environ.get("MODEL")  # only /chat needs one
        plugin = JalonPlugin(tools=[get_balance, add_credit], model=model, deps=database, on_gate=on_gate)
        grace = timedelta(seconds=30)
        await Worker(client, task_queue="credits", plugins=[plugin], graceful_shutdown_timeout=grace).run()


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        asyncio.run(main())
