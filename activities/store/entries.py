"""A journal's rows: a commit's written, and all of them read back as an export has them."""

import json
import secrets
from collections.abc import Iterator, Sequence
from functools import partial

from sqlalchemy import Connection, RowMapping, bindparam, func, select

from ...core.base.data import Json, JsonObject
from ...core.base.errors import JalonError
from ...core.journal.hash_chain import ChainSigner, Head, extend
from ...core.journal.verification import Unreadable
from .database import Database
from .encoding import Encoding
from .errors import StoreUnavailable
from .schema import as_text, entries, runs

_PAGE = 200
_BEFORE_ALL = -(2**63)
_HEAD_FIELDS = ("entries", "events", "hash", "key", "signature", "token")

_the_run = runs.c.id == bindparam("of_run")
_its_entries = entries.c.run == bindparam("of_run")

_INSERT = entries.insert()
# One statement, so that a concurrent append cannot come between the head and the number of the last entry.
_last = select(func.max(entries.c.seq).label("last")).where(_its_entries).subquery()
_END = select(_last, runs).select_from(_last.outerjoin(runs, _the_run))
_ENTRIES = (
    select(entries)
    .where(_its_entries, entries.c.seq > bindparam("after"), entries.c.seq <= bindparam("last"))
    .order_by(entries.c.seq)
    .limit(_PAGE)
)
_random = partial(secrets.token_hex, 16)


def commit_entries(
    connection: Connection,
    head: Head,
    events: Sequence[JsonObject],
    signer: ChainSigner,
    encoding: Encoding,
    cut: JsonObject | None = None,
) -> JsonObject:
    """Returns the columns of the new head, for the run's row."""
    added, head = extend(head, events, signer, _random, cut=cut, encoded=encoding.is_on)
    texts = encoding.encode_texts(data for _, data in added)
    for (entry, _), text in zip(added, texts, strict=True):
        entry.update(event=text, summary=as_text(entry["summary"]))
    if added:
        connection.execute(_INSERT, [entry for entry, _ in added])
    return {name: getattr(head, name) for name in _HEAD_FIELDS}


def head_in(row: RowMapping) -> Head:
    return Head(run=row["id"], hash=row["hash"], entries=row["entries"], events=row["events"])


def event_in(text: str) -> JsonObject:
    """Of a decoded `event` column of either format. Raises ValueError."""
    data: Json = json.loads(text)
    if text.startswith("["):
        _, data = data
    return data


def records(database: Database, run: str, *, to_verify: bool = False) -> Iterator[Json]:
    """The journal as it was at one moment, read in pages so that a slow reader holds no connection.

    Data that cannot be decoded is an error, except `to_verify`.
    """
    with database.read() as connection:
        end = connection.execute(_END, {"of_run": run}).mappings().one()
    after = _BEFORE_ALL
    while end["last"] is not None and after != end["last"]:
        with database.read() as connection:
            page = connection.execute(_ENTRIES, {"of_run": run, "after": after, "last": end["last"]}).mappings().all()
        try:
            texts = database.encoding.decode_texts(row["event"] for row in page)
        except JalonError:
            if not to_verify:
                raise
            yield from (_record_if_decodable(row, database.encoding) for row in page)
        else:
            yield from map(_record, page, texts)
        after = page[-1]["seq"] if page else end["last"]
    if end["id"] is not None:
        yield {"head": {"run": run} | {name: end[name] for name in _HEAD_FIELDS if end[name] is not None}}


def _record_if_decodable(row: RowMapping, encoding: Encoding) -> Json:
    try:
        return _record(row, *encoding.decode_texts([row["event"]]))
    except JalonError as error:
        return Unreadable(record=_record(row, ""), failed=isinstance(error, StoreUnavailable))


def _record(row: RowMapping, text: str) -> JsonObject:
    record: JsonObject = {**row, "event": parse(text)}
    if (summary := record.pop("summary")) is None:
        return record
    record["summary"] = parse(summary)
    match record["event"], record["summary"]:
        case [salt, event], _:
            return record | {"event": event, "salt": salt}
        case "", {"facts": facts}:
            return record | {"event": facts}
        case _:
            return record


def parse(text: str) -> Json:
    """What is not plainly JSON stays text, for verification to name."""
    try:
        return json.loads(text, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError):
        return text


def _without_repeats(pairs: list[tuple[str, Json]]) -> JsonObject:
    if len(members := dict(pairs)) < len(pairs):
        raise ValueError("a repeated key could show a reader a value that was never signed")
    return members
