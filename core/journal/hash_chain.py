"""The audit journal's chain: its entries, its head, and how a commit extends it. docs/audit.md gives the formats."""

import hashlib
import json
from collections.abc import Callable, Sequence
from typing import Protocol

from pydantic import ConfigDict, Field

from ..base.data import Frozen, Json, JsonObject
from .canonical import canonical

GENESIS = "0" * 64
_FINITE = json.JSONDecoder(parse_constant=str)
_STRICT = json.JSONEncoder(separators=(",", ":"), allow_nan=False)
_FACTS = ("type", "at", "tool", "status")
"""All that is left of an event once it is erased, so none of them may hold a user's data."""


class ChainSigner(Protocol):
    @property
    def id(self) -> str: ...

    def sign(self, message: bytes) -> str: ...


def _is_none(value: object) -> bool:
    return value is None


class _Record(Frozen):
    model_config = ConfigDict(extra="forbid", strict=True)  # an extra field would pass for a signed one

    run: str
    hash: str
    key: str = ""
    signature: str = ""


class Entry(_Record):
    """One event in its place in a run's chain."""

    seq: int
    """Its number in the chain, from 1."""
    position: int | None
    """How many of the run's events come before it. A reset and an erasure, which are not the run's own, have none."""
    prev: str
    event: JsonObject
    summary: JsonObject | None = Field(default=None, exclude_if=_is_none)
    """What format 2 hashes in place of the event. An entry of format 1 has none."""
    salt: str | None = Field(default=None, exclude_if=_is_none)
    """Of the summary's digest. It goes with the data, and `event` is then only the summary's facts."""

    @property
    def message(self) -> bytes:
        return f"jalon entry {1 if self.summary is None else 2}\n{self.hash}".encode()

    @property
    def events_after(self) -> int:
        return self.event["to"] if self.position is None else self.position + 1

    def expected_hash(self) -> str:
        if self.summary is not None:
            return _hash(self.run, self.seq, self.position, self.prev, self.summary)
        return sha256(canonical({name: getattr(self, name) for name in ("run", "seq", "position", "prev", "event")}))


class Head(_Record):
    """Where a chain ends. Nothing in the entries can make one, so a chain that was cut cannot be given a head."""

    hash: str = GENESIS
    entries: int = 0
    events: int = 0
    """Not counting those that a reset abandoned."""
    token: str | None = Field(default=None, exclude_if=_is_none)
    """Format 2 has this in place of a signature: the last entry signs its digest, and the next commit replaces it."""

    @property
    def message(self) -> bytes:
        return b"jalon head 1\n" + canonical([self.run, self.entries, self.events, self.hash])


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def salted_digest(salt: str, event: JsonObject) -> str:
    return sha256(salt.encode(errors="replace") + b"\n" + canonical(event))


def _hash(run: str, seq: int, position: int | None, prev: str, summary: JsonObject) -> str:
    return sha256(canonical({"run": run, "seq": seq, "position": position, "prev": prev, "summary": summary}))


def extend(
    head: Head,
    events: Sequence[JsonObject],
    signer: ChainSigner,
    random: Callable[[], str],
    *,
    cut: JsonObject | None = None,
    encoded: bool = False,
) -> tuple[list[tuple[JsonObject, str]], Head]:
    """One commit: each new entry without its event, with the JSON of its salt and event; and the new head.

    A `cut` is a reset or an erasure. It goes first, has no data, and leaves as many events standing as its `to` says.
    """
    run, seq, prev, token = head.run, head.entries, head.hash, random()
    start = cut["to"] if cut else head.events
    placed: list[tuple[int | None, JsonObject, str]] = [(None, {"facts": cut}, "")] if cut else []
    placed += [(position, *_summed_up(event, random(), encoded)) for position, event in enumerate(events, start)]
    if not placed:
        return [], head.model_copy(update={"key": signer.id, "signature": signer.sign(head.message)})
    # Naming the commit's first entry keeps the signature from covering any that somebody has slipped in before it.
    placed[-1][1]["commit"] = {"first": seq + 1, "token": sha256(token.encode())}
    added: list[tuple[JsonObject, str]] = []
    for position, summary, data in placed:
        seq += 1
        entry = {"run": run, "seq": seq, "position": position, "prev": prev, "summary": summary}
        prev = sha256(canonical(entry))
        added.append((entry | {"hash": prev, "key": signer.id, "signature": ""}, data))
    added[-1][0]["signature"] = signer.sign(f"jalon entry 2\n{prev}".encode())
    return added, Head(run=run, entries=seq, events=start + len(events), hash=prev, token=token)


def _summed_up(event: JsonObject, salt: str, encoded: bool) -> tuple[JsonObject, str]:
    try:
        data = _STRICT.encode([salt, event])
    except ValueError:  # hash what a reader will get back
        return _summed_up(_FINITE.decode(json.dumps(event)), salt, encoded)
    facts: JsonObject = {name: event[name] for name in _FACTS if name in event}
    outcome: Json = event.get("outcome")
    if outcome and "status" in outcome:
        facts["status"] = outcome["status"]
    return {"facts": facts, "digest": salted_digest(salt, event), **({"encoded": True} if encoded else {})}, data
