"""The audit journal's chain: signed entries, a signed head, and the check of both."""

import hashlib
import json
import re
from collections.abc import Callable, Iterable
from typing import Literal, Protocol, TypeAlias

import rfc8785
from pydantic import ConfigDict, ValidationError

from ..base.data import Frozen, Json, JsonObject

GENESIS = "0" * 64
_SORTED = json.JSONEncoder(sort_keys=True, separators=(",", ":"), ensure_ascii=False, allow_nan=False)
_WHOLE_FLOAT = re.compile(r"\.0\b")
_EXTREME = re.compile(r"[:,\[]-?[0-9](?:[0-9]{15}|[0-9.]*e)")
"""These find every number that Python spells otherwise than RFC 8785 does, and some text that looks like one."""
_FINITE = json.JSONDecoder(parse_constant=str)

Trust: TypeAlias = Literal["valid", "invalid", "unknown key"]
CheckSignature: TypeAlias = Callable[[str, bytes, str], Trust]
"""Given a key's id, a message and a signature."""


class ChainSigner(Protocol):
    @property
    def id(self) -> str: ...

    def sign(self, message: bytes) -> str: ...


def canonical(data: Json) -> bytes:
    """RFC 8785 or, for what it cannot express (integers past 2**53, lone surrogates), sorted and escaped JSON."""
    try:
        text = _SORTED.encode(data)  # many times faster, and mostly the same
        if _WHOLE_FLOAT.search(text):
            text = _SORTED.encode(json.loads(text, parse_float=_shortest))
        return text.encode() if text.isascii() and not _EXTREME.search(f"[{text}") else rfc8785.dumps(data)
    except ValueError:
        return json.dumps(data, sort_keys=True, separators=(",", ":")).encode()


def _shortest(spelling: str) -> float:
    return int(number) if (number := float(spelling)).is_integer() else number


class _Signed(Frozen):
    model_config = ConfigDict(extra="forbid", strict=True)  # an extra field would pass for a signed one

    run: str
    hash: str
    key: str = ""
    signature: str = ""


class Entry(_Signed):
    """One event in its place in a run's chain."""

    seq: int
    """Its number in the chain, from 1."""
    position: int | None
    """How many of the run's events come before it. A reset, which is no event of the run's own, has none."""
    prev: str
    event: JsonObject

    @property
    def message(self) -> bytes:
        return _entry_message(self.hash)


class Head(_Signed):
    """Where a chain ends. Its signature is not an entry's, so a cut chain cannot borrow one from its last entry."""

    hash: str = GENESIS
    entries: int = 0
    events: int = 0
    """Not counting those that a reset abandoned."""

    @property
    def message(self) -> bytes:
        return b"jalon head 1\n" + canonical([self.run, self.entries, self.events, self.hash])


def _entry_message(digest: str) -> bytes:
    return b"jalon entry 1\n" + digest.encode()


def _hash(run: str, seq: int, position: int | None, prev: str, event: JsonObject) -> str:
    content = {"run": run, "seq": seq, "position": position, "prev": prev, "event": event}
    return hashlib.sha256(canonical(content)).hexdigest()


def _events_after(entry: Entry) -> int:
    return entry.event["to"] if entry.position is None else entry.position + 1


def extend(
    head: Head, events: Iterable[JsonObject], signer: ChainSigner, *, reset: JsonObject | None = None
) -> tuple[list[Entry], Head]:
    """The entries that follow `head`, and the new head. A `reset` goes first, and cuts the events back to its `to`."""
    entries: list[Entry] = []
    run, seq, prev = head.run, head.entries, head.hash
    start = reset["to"] if reset else head.events
    placed: list[tuple[int | None, JsonObject]] = [(None, reset)] if reset else []
    for position, given in [*placed, *enumerate(events, start)]:
        event = _FINITE.decode(json.dumps(given))  # hash what a reader will get back
        seq += 1
        digest = _hash(run, seq, position, prev, event)
        signature = signer.sign(_entry_message(digest))
        entries.append(
            Entry(
                run=run,
                seq=seq,
                position=position,
                prev=prev,
                event=event,
                hash=digest,
                key=signer.id,
                signature=signature,
            )
        )
        prev = digest
    count = _events_after(entries[-1]) if entries else start
    unsigned = Head(run=run, entries=seq, events=count, hash=prev, key=signer.id)
    return entries, unsigned.model_copy(update={"signature": signer.sign(unsigned.message)})


class Verification(Frozen):
    """What came of checking one run's journal."""

    run: str | None
    entries: int
    """How many entries were found sound."""
    complete: bool = False
    """The journal is sound and closes with the run's end. Otherwise, if it is sound, the run is still open."""
    first_bad: int | None = None
    """The number of the first entry that is wrong or missing."""
    problem: str | None = None
    unknown_keys: tuple[str, ...] = ()
    """Set if nothing is wrong but that these keys signed it, and the verifier does not hold them."""

    @property
    def ok(self) -> bool:
        return self.problem is None

    def __str__(self) -> str:
        if self.unknown_keys:
            return f"not verified: {self.problem}"
        if self.problem:
            return f"entry {self.first_bad}: {self.problem}"
        return f"{self.entries} entries verified; the run {'has ended' if self.complete else 'is still open'}"


class _BrokenChain(Exception):
    """The chain does not hold at its next entry."""


class _Walk:
    """All that is remembered of the entries already checked."""

    def __init__(self, run: str | None, check: CheckSignature) -> None:
        self.run, self.check = run, check
        self.entries, self.events = 0, 0
        self.hash: str = GENESIS
        self.ended = False
        self.unknown_keys: dict[str, int] = {}
        """With the number of the first entry that each signed."""

    def step(self, entry: Entry) -> None:
        self._belongs(entry, "it")
        if entry.seq != self.entries + 1:
            raise _BrokenChain(f"entry {entry.seq} stands in its place: entries were removed, inserted or reordered")
        if entry.hash != _hash(entry.run, entry.seq, entry.position, entry.prev, entry.event):
            raise _BrokenChain("it does not match its hash: it was edited, inserted or moved")
        self._signed(entry, "it")
        if entry.prev != self.hash or entry.position not in (None, self.events):
            raise _BrokenChain("it does not follow from the entry before it")
        self.entries, self.events, self.hash = entry.seq, _events_after(entry), entry.hash
        self.ended = entry.event.get("type") == "ended"

    def close(self, head: Head) -> None:
        self._belongs(head, "the head")
        self._signed(head, "the head")
        if head.entries > self.entries:
            raise _BrokenChain(f"it is missing: the head counts {head.entries} entries, so the tail was cut")
        if head.entries < self.entries:
            self.entries = head.entries
            raise _BrokenChain(f"it lies past the head, which counts {head.entries} entries")
        if (head.hash, head.events) != (self.hash, self.events):
            raise _BrokenChain("the head closes a different chain")

    def _belongs(self, record: Entry | Head, subject: str) -> None:
        if self.run is None:
            self.run = record.run
        if record.run != self.run:
            raise _BrokenChain(f"{subject} belongs to another run, {record.run!r}")

    def _signed(self, record: Entry | Head, subject: str) -> None:
        if not record.signature:
            raise _BrokenChain(f"{subject} is not signed")
        trust = self.check(record.key, record.message, record.signature)
        if trust == "unknown key":
            self.unknown_keys.setdefault(record.key, self.entries + 1)
        if trust == "invalid":
            raise _BrokenChain(f"{subject} does not match its signature")


def verify(records: Iterable[Json], check: CheckSignature, run: str | None = None) -> Verification:
    """Checks a run's entries followed by `{"head": ...}`, one at a time, and stops at the first fault."""
    walk, rest = _Walk(run, check), iter(records)
    try:
        for record in rest:
            match record:
                case {"head": _} if len(record) == 1:
                    walk.close(Head.model_validate(record["head"]))
                    break
                case _:
                    walk.step(Entry.model_validate(record))
        else:
            raise _BrokenChain(
                "the signed head is missing: the tail was cut" if walk.entries else "there is no journal"
            )
        for _ in rest:
            raise _BrokenChain("it follows the head, which closes the journal")
    except (_BrokenChain, ValidationError, RecursionError) as error:
        problem = str(error) if isinstance(error, _BrokenChain) else "it cannot be read as an entry"
        return Verification(run=walk.run, entries=walk.entries, first_bad=walk.entries + 1, problem=problem)
    if walk.unknown_keys:
        return _unverified(walk.run, walk.unknown_keys)
    return Verification(run=walk.run, entries=walk.entries, complete=walk.ended)


def _unverified(run: str | None, unknown_keys: dict[str, int]) -> Verification:
    """Anybody can make a chain that holds together, so one with an unknown key is not sound either."""
    (key, first), *others = unknown_keys.items()
    problem = f"it is signed by key {key!r}, which is not among the public keys held here"
    if others:
        problem += f" (nor {', '.join(repr(other) for other, _ in others)})"
    problem += ". Run `jalon audit key` where each worker runs, and give every key with --key PUBLIC.pem"
    return Verification(run=run, entries=first - 1, first_bad=first, problem=problem, unknown_keys=(*unknown_keys,))
