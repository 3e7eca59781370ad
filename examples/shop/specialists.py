"""Four specialists over the shop's database. Try `jalon ask "How many helmets do we have?"`."""

import sqlite3
from contextlib import closing
from datetime import timedelta
from pathlib import Path
from typing import Any

from jalon.activities import specialist
from jalon.core import Finding, Question

HERE = Path(__file__).parent
ITEMS = ["cargo bike", "helmet", "bell"]
ORDER_NUMBER = r"\b\d{4}\b"


def select(query: str, *values: object) -> list[Any]:
    with closing(sqlite3.connect(HERE / "shop.db", timeout=30)) as database:
        database.executescript((HERE / "shop.sql").read_text(encoding="utf-8"))
        return database.execute(query, values).fetchall()


@specialist(
    domain="stock",
    keywords=["inventory", *ITEMS],
    examples=["what is running low?", "what do we have left to sell?", "is anything sold out?"],
    screens=["stock"],
    timeout=timedelta(seconds=5),
)
def stock(question: Question) -> list[Finding]:
    """What the books say is in stock."""
    rows = select("SELECT item, units FROM stock")
    named = [(item, units) for item, units in rows if item in question.text.lower()]
    return [
        Finding(
            kind="fact" if units else "anomaly",
            statement=f"The books show {units} × {item} in stock" if units else f"The {item} is out of stock",
            subject=f"{item} units",
            value=units,
            evidence=[f"stock:{item}"],
        )
        for item, units in named or rows
    ]


# Its findings are stored, and do not depend on the question. `jalon worker` makes them again every hour.
@specialist(
    domain="warehouse",
    keywords=["inventory", "shelf", "shelves", *ITEMS],
    examples=["what did the last count find?", "what do we really have in stock?"],
    screens=["stock"],
    freshness=timedelta(hours=2),
    every=timedelta(hours=1),
)
def warehouse() -> list[Finding]:
    """What was counted on the shelves."""
    return [
        Finding(
            kind="fact",
            statement=f"Shelf {shelf} holds {units} × {item}",
            subject=f"{item} units",  # The same subject as in `stock`: if the values differ, Jalon shows both.
            value=units,
            evidence=[f"shelf:{shelf}"],
        )
        for shelf, item, units in select("SELECT id, item, units FROM shelves")
    ]


@specialist(
    domain="orders",
    keywords=["customer", "buy", "bought", "sales"],
    entities=[ORDER_NUMBER],
    examples=["who ordered what?", "how much did they pay?", "what have we sold?"],
)
def orders(question: Question) -> list[Finding]:
    """Who bought what."""
    rows = {id: rest for id, *rest in select("SELECT id, customer, item, cents / 100.0 FROM orders")}
    return [
        Finding(kind="fact", statement="Order {}: {}, {}, {:.2f} EUR".format(id, *rows[id]), evidence=[f"order:{id}"])
        if id in rows
        else Finding(kind="absence", statement=f"There is no order {id}")
        for id in question.entities or rows
    ]


@specialist(
    domain="refunds",
    intents=["money back"],
    keywords=["refund", "reimburse"],
    examples=["was this order refunded?", "how much have we paid back?"],
)
def refunds() -> list[Finding]:
    """What was paid back."""
    return [
        Finding(kind="fact", statement=f"{euros:.2f} EUR was refunded on order {id}", evidence=[f"order:{id}"])
        for id, euros in select("SELECT order_id, sum(cents) / 100.0 FROM refunds GROUP BY order_id")
    ]


@orders.resolver  # Turns a piece of evidence into its source.
@refunds.resolver
def _(evidence: str) -> dict[str, str] | None:
    rows = select("SELECT customer, item FROM orders WHERE id = ?", evidence.removeprefix("order:"))
    return next(({"customer": customer, "item": item} for customer, item in rows), None)
