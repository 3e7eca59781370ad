"""The store's tables. A change needs a migration, with REVISION set to it, and a new table a place in erasure.py."""

import json

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Dialect,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
)

from ...core.base.data import Json

REVISION = "0009"
VERSION_TABLE = "jalon_version"
"""Not Alembic's default, which a host application in the same database may use."""

_ASCII = json.JSONEncoder(separators=(",", ":"))


class Name(TypeDecorator[str]):
    """Text in which NUL and lone surrogates, which the databases refuse, are escaped."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and value.replace("\\", r"\\").replace("\0", r"\x00").encode(errors="backslashreplace").decode()

    def process_result_value(self, value: str | None, dialect: Dialect) -> str | None:
        return value and value.encode("latin-1", "backslashreplace").decode("unicode_escape", "replace")


def as_text(data: Json) -> str:
    """JSON in ASCII, which holds any string. PostgreSQL's own JSON types do not."""
    return _ASCII.encode(data)


metadata = MetaData()

identity = Table("jalon_identity", metadata, Column("id", Text, primary_key=True))

runs = Table(
    "jalon_runs",
    metadata,
    Column("id", Name, primary_key=True),
    Column("origin", Name, nullable=False),
    Column("execution", Name, nullable=False),
    Column("generation", Integer, nullable=False),
    Column("resets", Integer, nullable=False),
    # The listing, and what is searched of it.
    Column("listing", Text, nullable=False),
    Column("root", Name),
    Column("thread", Name),
    Column("status", Name, nullable=False),
    Column("started_at", Double, nullable=False),
    Column("ended_at", Double),
    # The head.
    Column("token", Text),
    Column("entries", BigInteger, nullable=False),
    Column("events", BigInteger, nullable=False),
    Column("hash", Text, nullable=False),
    Column("key", Text, nullable=False),
    Column("signature", Text, nullable=False),
    Index("jalon_runs_by_start", "root", "started_at"),
    Index("jalon_runs_by_thread", "thread", "started_at"),
)

gates = Table(
    "jalon_gates",
    metadata,
    Column("run", Name, primary_key=True),
    Column("gate", Name, primary_key=True),
    Column("opened_at", Double, nullable=False),
    Column("listing", Text, nullable=False),
)

superseded = Table(
    "jalon_superseded",
    metadata,
    Column("run", Name, primary_key=True),
    Column("execution", Name, primary_key=True),
)

entries = Table(
    "jalon_entries",
    metadata,
    Column("run", Name, primary_key=True),
    Column("seq", BigInteger, primary_key=True),
    Column("position", BigInteger),
    Column("event", Text, nullable=False),
    Column("prev", Text, nullable=False),
    Column("hash", Text, nullable=False),
    Column("key", Text, nullable=False),
    Column("signature", Text, nullable=False),
    # In format 2. `event` then holds the salt and the event, through the codec, or nothing once they are erased.
    Column("summary", Text),
    Index("jalon_entries_by_position", "run", "position", "seq"),
)

values = Table(
    "jalon_values",
    metadata,
    Column("digest", Name, primary_key=True),
    Column("size", BigInteger, nullable=False),
    Column("data", LargeBinary, nullable=False),
)

holds = Table(
    "jalon_holds",
    metadata,
    Column("digest", Name, primary_key=True),
    Column("run", Name, primary_key=True),
    Index("jalon_holds_by_run", "run"),
)

claims = Table(
    "jalon_claims",
    metadata,
    Column("key", Name, primary_key=True),
    Column("run", Name, nullable=False),
    Column("fingerprint", Name, nullable=False),
    Column("attempt", Integer, nullable=False),
    Column("state", Text, nullable=False),
    Column("owner", Name, nullable=False),
    Column("beat_at", Double, nullable=False),
    Column("position", BigInteger),
    Column("orphaned", Boolean, nullable=False),
    Column("adopted_from", Name),
    Column("outcome", Text),
    Index("jalon_claims_by_run", "run", "orphaned"),
    Index("jalon_claims_by_source", "adopted_from"),
)

counted_calls = Table(
    "jalon_counted_calls",
    metadata,
    Column("run", Name, primary_key=True),
    Column("round", Integer, primary_key=True),
    Column("step", Name, primary_key=True),
    Column("item", Integer, primary_key=True),
    Column("scope", Name, nullable=False),
    Column("tool", Name, nullable=False),
    Column("seq", BigInteger, nullable=False),
    Column("args", Text, nullable=False),
    Index("jalon_counted_calls_in_order", "scope", "seq"),
)

thread_writes = Table(
    "jalon_thread_writes",
    metadata,
    Column("key", Name, primary_key=True),
    Column("run", Name, nullable=False),
)

once_keys = Table(
    "jalon_once_keys",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("run", Name, nullable=False),
    Column("claim", Name, nullable=False),
    Column("undo", Name, nullable=False),
    Column("fingerprint", Name, nullable=False),
    Column("done", Boolean, nullable=False),
    Column("result", Text),
    Column("size", BigInteger),
    Index("jalon_once_keys_by_claim", "claim"),
    Index("jalon_once_keys_by_undo", "undo"),
)

locks = Table(
    "jalon_locks",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("run", Name, primary_key=True),
    Column("seq", BigInteger, nullable=False),
)

slots = Table(
    "jalon_slots",
    metadata,
    Column("id", Name, primary_key=True),
    Column("tool", Name, nullable=False),
    Column("queued_at", Double),  # only while its call waits
    Column("began_by", Double),
    Column("held_until", Double, nullable=False),
    Index("jalon_slots_by_tool", "tool"),
)

plans = Table(
    "jalon_plans",
    metadata,
    Column("key", Name, primary_key=True),
    Column("hits", BigInteger, nullable=False),
    Column("last_used_at", Double, nullable=False),
    Column("entry", Text, nullable=False),
)

drafts = Table(
    "jalon_drafts",
    metadata,
    Column("run", Name, primary_key=True),
    Column("request", Text, nullable=False),
    Column("data", LargeBinary),
)

findings = Table(
    "jalon_findings",
    metadata,
    Column("agent", Name, primary_key=True),
    Column("at", Double, nullable=False),
    Column("harvest", Text, nullable=False),
)

specialist_calls = Table(
    "jalon_specialist_calls",
    metadata,
    Column("id", Text, primary_key=True),
    Column("agent", Name, nullable=False),
    Column("at", Double, nullable=False),
    Column("hearing", Text, nullable=False),
    Index("jalon_specialist_calls_by_agent", "agent", "at"),
)
