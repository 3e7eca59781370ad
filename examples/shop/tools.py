"""The order desk of a small shop. Its data is in shop.db, beside this file: delete it to start afresh."""

import os
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

from jalon.activities import ToolContext, ToolError, tool

DATABASE = Path(os.environ.get("SHOP_DATABASE") or Path(__file__).with_name("shop.db"))
SETUP = Path(__file__).with_name("shop.sql").read_text(encoding="utf-8")


@dataclass
class Order:
    id: str
    customer: str
    email: str
    item: str
    total: Decimal


@dataclass
class Refund:
    id: str
    order_id: str
    amount: Decimal


@dataclass
class Message:
    to: str
    text: str


def sql(statement: str, *values: object) -> list[Any]:
    with closing(sqlite3.connect(DATABASE, timeout=30, isolation_level=None)) as database:
        database.executescript(SETUP)
        return database.execute(statement, values).fetchall()


def euros(cents: int) -> Decimal:
    return Decimal(cents).scaleb(-2)


@tool(read_only=True)
def get_order(order_id: str) -> Order:
    """Look up an order by its number: the customer, their email, the item and the total paid."""
    for customer, email, item, cents in sql("SELECT customer, email, item, cents FROM orders WHERE id = ?", order_id):
        return Order(order_id, customer, email, item, euros(cents))
    raise ToolError(f"there is no order {order_id}")


@tool(read_only=True)
def list_refunds(order_id: str) -> list[Refund]:
    """List the refunds already made on an order."""
    rows = sql("SELECT id, cents FROM refunds WHERE order_id = ?", order_id)
    return [Refund(id, order_id, euros(cents)) for id, cents in rows]


@tool  # A tool writes unless it says otherwise.
def refund_order(ctx: ToolContext, order_id: str, amount: Decimal) -> Refund:
    """Pay an amount in euros back to the customer of an order."""
    cents = int(amount * 100)
    sql("INSERT INTO refunds VALUES (?, ?, ?)", ctx.idempotency_key, order_id, cents)
    return Refund(ctx.idempotency_key, order_id, euros(cents))


@refund_order.preview  # What the approver reads beside the arguments.
def _(order_id: str, amount: Decimal) -> str:
    return f"Pay {amount:.2f} EUR back to {get_order(order_id).customer}"


@refund_order.precondition  # Asked at the gate, and again just before the write, which may be days later.
def _(order_id: str, amount: Decimal) -> None:
    left = get_order(order_id).total - sum(refund.amount for refund in list_refunds(order_id))
    if not 0 < amount <= left or amount != round(amount, 2):
        raise ToolError(f"cannot refund {amount} EUR: give whole cents, up to the {left} EUR left on order {order_id}")


@refund_order.check  # After a crash: did the refund happen?
def _(ctx: ToolContext, order_id: str) -> Refund | None:
    return next((refund for refund in list_refunds(order_id) if refund.id == ctx.idempotency_key), None)


@refund_order.undo
def _(result: Refund) -> None:
    sql("DELETE FROM refunds WHERE id = ?", result.id)


@tool(idempotent=True)  # Safe to repeat after a crash, since the key makes the second insert do nothing.
def send_message(ctx: ToolContext, to: str, text: str) -> Message:
    """Put a message to a customer's email address in the shop's outbox."""
    sql("INSERT OR IGNORE INTO messages VALUES (?, ?, ?)", ctx.idempotency_key, to, text)
    return Message(to, text)


@send_message.preview  # It takes only the address, so it can be shown before the text is known.
def _(to: str) -> str:
    return f"Send a message to {to}"
