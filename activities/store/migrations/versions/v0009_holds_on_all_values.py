"""Runs hold small values too, so that erasing one run neither leaves its data nor takes another's."""

import re
from collections.abc import Iterable

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

_SMALL = 32 * 1024
_DIGEST = re.compile(r"\b[0-9a-f]{64}\b")

_runs = sa.table("jalon_runs", sa.column("id"))
_entries = sa.table("jalon_entries", sa.column("run"), sa.column("event"))
_claims = sa.table("jalon_claims", sa.column("run"), sa.column("outcome"))
_counted = sa.table("jalon_counted_calls", sa.column("run"), sa.column("args"))
_values = sa.table("jalon_values", sa.column("digest"), sa.column("size"), sa.column("data", sa.LargeBinary))
_holds = sa.table("jalon_holds", sa.column("digest"), sa.column("run"))


def upgrade() -> None:
    op.create_index("jalon_holds_by_run", "jalon_holds", ["run"])
    connection = op.get_bind()
    for run in connection.scalars(sa.select(_runs.c.id)).all():
        named = sa.union_all(
            sa.select(_entries.c.event).where(_entries.c.run == run),
            sa.select(_claims.c.outcome).where(_claims.c.run == run, _claims.c.outcome.is_not(None)),
            sa.select(_counted.c.args).where(_counted.c.run == run),
        )
        if small := _small_values(connection.scalars(named)):
            connection.execute(_holds.insert(), [{"digest": digest, "run": run} for digest in small])


def _small_values(texts: Iterable[str]) -> list[str]:
    """Those that the texts name, and those that any named value names in its turn."""
    seen = {digest for text in texts for digest in _DIGEST.findall(text)}
    unread, small = [*seen], list[str]()
    while unread:
        some, unread = unread[-50:], unread[:-50]
        for digest, size, data in op.get_bind().execute(sa.select(_values).where(_values.c.digest.in_(some))).all():
            small += [digest] if size <= _SMALL else []
            further = set(_DIGEST.findall(data.decode(errors="replace"))) - seen
            seen |= further
            unread += further
    return small
