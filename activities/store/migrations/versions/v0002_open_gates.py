"""An index of open gates, and in each run's listing whether a person left calls out."""

import json
from collections.abc import Iterable
from datetime import datetime
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_runs = sa.table("jalon_runs", *map(sa.column, ("id", "root", "listing", "events", "ended_at")))
_entries = sa.table("jalon_entries", *map(sa.column, ("run", "seq", "position", "event")))


def upgrade() -> None:
    gates = op.create_table(
        "jalon_gates",
        sa.Column("run", sa.Text, primary_key=True),
        sa.Column("gate", sa.Text, primary_key=True),
        sa.Column("opened_at", sa.Double, nullable=False),
        sa.Column("listing", sa.Text, nullable=False),
    )
    connection, roots = op.get_bind(), sa.select(_runs).where(_runs.c.root.is_(None))
    for run in connection.execute(roots.where(_runs.c.ended_at.is_(None))).all():
        if (listing := json.loads(run.listing))["gates"]:
            rows = [_row(run.id, listing, event) for event in _still_open(_events(run.id, run.events))]
            op.bulk_insert(gates, rows)
    with_skips = sa.select(_entries.c.run).where(_entries.c.event.contains('"skip":['))
    with_skips = with_skips.where(~_entries.c.event.contains('"skip":[]'))
    for run in connection.execute(roots.where(_runs.c.id.in_(with_skips))).all():
        if any(event["type"] == "decided" and event["decision"].get("skip") for event in _events(run.id, run.events)):
            listing = json.dumps(json.loads(run.listing) | {"skipped": True}, separators=(",", ":"))
            connection.execute(_runs.update().where(_runs.c.id == run.id).values(listing=listing))


def _events(run: str, count: int) -> list[Any]:
    """After a reset, a position has several entries, and the last one counts. A damaged journal gives none."""
    query = sa.select(_entries.c.position, _entries.c.event).where(_entries.c.run == run, _entries.c.position < count)
    rows = op.get_bind().execute(query.order_by(_entries.c.position, _entries.c.seq))
    try:
        return [json.loads(event) for event in {row.position: row.event for row in rows}.values()]
    except ValueError:
        return []


def _still_open(events: Iterable[Any]) -> Iterable[Any]:
    opened: dict[str, Any] = {}
    for event in events:
        if event["type"] == "gate_opened":
            opened[event["gate"]["id"]] = event
        elif event["type"] in ("gate_closed", "decided"):
            opened.pop(event.get("decision", event).get("gate"), None)
    return opened.values()


def _row(run: str, listing: Any, event: Any) -> dict[str, Any]:
    gate = event["gate"]
    if gate["kind"] == "question":
        summary, writes = gate["text"].get("data", ""), 0
    else:
        calls: Any = gate.get("calls", ())
        summary = calls[0].get("preview") or calls[0].get("tool", "") if calls else gate.get("reason", "")
        writes = len(calls)
    listed = {name: gate[name] for name in ("id", "kind", "agent", "expires_at") if name in gate}
    listed |= {"run": listing["id"], "request": listing["request"], "opened_at": event["at"]}
    text = json.dumps(listed | {"summary": summary[:200], "writes": writes})
    return {
        "run": run,
        "gate": gate["id"],
        "opened_at": datetime.fromisoformat(event["at"]).timestamp(),
        "listing": text,
    }
