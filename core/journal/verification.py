"""Checking a journal of either format, or one that began in format 1 and went on in format 2."""

from collections.abc import Callable, Iterable
from typing import Literal, TypeAlias

from pydantic import ValidationError

from ..base.data import Frozen, Json, JsonObject
from .canonical import canonical
from .hash_chain import GENESIS, Entry, Head, salted_digest, sha256

Trust: TypeAlias = Literal["valid", "invalid", "unknown key"]
CheckSignature: TypeAlias = Callable[[str, bytes, str], Trust]
"""Given a key's id, a message and a signature."""


class Verification(Frozen):
    """What came of checking one run's journal."""

    run: str | None
    entries: int
    """How many entries were found sound."""
    complete: bool = False
    """The journal is sound and closes with the run's end or erasure. If it is only sound, the run is still open."""
    first_bad: int | None = None
    """The number of the first entry that is wrong or missing."""
    problem: str | None = None
    unknown_keys: tuple[str, ...] = ()
    """Set if nothing is wrong but that these keys signed it, and the verifier does not hold them."""
    erased: bool = False
    """Its data was erased, and a signed entry says so."""
    unchecked: int = 0
    """How many entries hold data that could not be held against its digest, for want of the codec."""

    @property
    def ok(self) -> bool:
        return self.problem is None

    @property
    def readable(self) -> bool:
        """It is sound, and all its data is there to be read."""
        return self.ok and not (self.erased or self.unchecked)

    def __str__(self) -> str:
        if self.unknown_keys:
            return f"not verified: {self.problem}"
        if self.problem:
            return f"entry {self.first_bad}: {self.problem}"
        state = "was erased" if self.erased else "has ended" if self.complete else "is still open"
        unchecked = (
            f"; the data of {self.unchecked} was not checked: set `codec` in jalon.yaml" if self.unchecked else ""
        )
        return f"{self.entries} entries verified; the run {state}{unchecked}"


class Unreadable(Frozen):
    """In place of a stored entry whose data is encoded."""

    record: JsonObject
    failed: bool
    """The codec refused the data. Otherwise there is no codec."""


class _BrokenChain(Exception):
    """The chain does not hold at an entry: by default, its next."""

    def __init__(self, problem: str, seq: int | None = None) -> None:
        super().__init__(problem)
        self.seq = seq


class _Walk:
    """All that is remembered of the entries already checked."""

    def __init__(self, run: str | None, check: CheckSignature) -> None:
        self.run, self.check = run, check
        self.entries, self.events, self.unchecked = 0, 0, 0
        self.signed = 0
        """The number of the last entry that a signature covers."""
        self.hash: str = GENESIS
        self.token: str | None = None
        """The digest of the token that the head must have."""
        self.key: str = ""
        self.last: Json = None
        """The type of the last entry."""
        self.lacks_data: int | None = None
        """The first entry whose data is gone, until an erasure accounts for that."""
        self.unknown_keys: dict[str, int] = {}
        """With the number of the first entry that each signed."""

    def step(self, entry: Entry, *, has_codec: bool = True) -> None:
        self._belongs(entry, "it")
        if entry.seq != self.entries + 1:
            raise _BrokenChain(f"entry {entry.seq} stands in its place: entries were removed, inserted or reordered")
        if entry.hash != entry.expected_hash():
            raise _BrokenChain("it does not match its hash: it was edited, inserted or moved")
        self._data(entry, has_codec)
        commit: Json = {"first": entry.seq, "token": None} if entry.summary is None else entry.summary.get("commit")
        if commit:
            self._signed(entry, "it" if self.signed == self.entries else "its commit")
            if commit["first"] != self.signed + 1:
                raise _BrokenChain("it is not signed", self.signed + 1)
        elif entry.signature:
            raise _BrokenChain("it has a signature that is not its own")
        within = self.signed < self.entries
        if entry.prev != self.hash or entry.position not in (None, self.events) or (within and entry.key != self.key):
            problem = "its commit does not hold together" if within else "it does not follow from the entry before it"
            raise _BrokenChain(problem, self.signed + 1)
        self.entries, self.events, self.hash = entry.seq, entry.events_after, entry.hash
        self.key, self.last = entry.key, entry.event.get("type")
        if commit:
            self.signed, self.token = entry.seq, commit["token"]
        if entry.position is None and self.last == "erased":
            self.lacks_data, self.unchecked = None, 0

    def _data(self, entry: Entry, has_codec: bool) -> None:
        if (summary := entry.summary) is None:
            matches = entry.salt is None
        elif entry.salt is not None:
            matches = salted_digest(entry.salt, entry.event) == summary.get("digest")
        else:
            matches = canonical(entry.event) == canonical(summary.get("facts"))
            if summary.get("encoded") and not has_codec:
                self.unchecked += 1
            elif "digest" in summary:
                self.lacks_data = self.lacks_data or entry.seq
        if not matches:
            raise _BrokenChain("its data does not match its digest: it was edited")

    def close(self, head: Head) -> None:
        self._belongs(head, "the head")
        if head.token is None:
            self._signed(head, "the head")
        if head.entries > self.entries:
            raise _BrokenChain(f"it is missing: the head counts {head.entries} entries, so the tail was cut")
        if head.entries < self.entries:
            raise _BrokenChain(f"it lies past the head, which counts {head.entries} entries", head.entries + 1)
        if (head.hash, head.events) != (self.hash, self.events):
            raise _BrokenChain("the head closes a different chain")
        if self.signed < self.entries:
            raise _BrokenChain("it is missing: the last commit has no signed entry, so the tail was cut")
        if head.token is not None and sha256(head.token.encode(errors="replace")) != self.token:
            raise _BrokenChain("the head's token is not that of the last commit: the tail was cut")
        if head.token is not None and (head.key or head.signature):
            raise _BrokenChain("the head has a signature that is not its own")
        if self.lacks_data:
            raise _BrokenChain("its data is gone, and no signed entry says that it was erased", self.lacks_data)

    def _belongs(self, record: Entry | Head, subject: str) -> None:
        if self.run is None:
            self.run = record.run
        if record.run != self.run:
            raise _BrokenChain(f"{subject} belongs to another run, {record.run!r}")

    def _signed(self, record: Entry | Head, subject: str) -> None:
        first = (self.signed if isinstance(record, Entry) else self.entries) + 1
        if not record.signature:
            raise _BrokenChain(f"{subject} is not signed", first)
        trust = self.check(record.key, record.message, record.signature)
        if trust == "unknown key":
            self.unknown_keys.setdefault(record.key, first)
        if trust == "invalid":
            raise _BrokenChain(f"{subject} does not match its signature", first)


def verify(records: Iterable[Json], check: CheckSignature, run: str | None = None) -> Verification:
    """Checks a run's entries followed by `{"head": ...}`, one at a time, and stops at the first fault."""
    walk, rest = _Walk(run, check), iter(records)
    try:
        for record in rest:
            match record:
                case {"head": _} if len(record) == 1:
                    walk.close(Head.model_validate(record["head"]))
                    break
                case Unreadable(failed=True):
                    raise _BrokenChain("the codec cannot decode its data: it was edited, or this is another codec")
                case Unreadable():
                    walk.step(Entry.model_validate(record.record), has_codec=False)
                case _:
                    walk.step(Entry.model_validate(record))
        else:
            raise _BrokenChain(
                "the signed head is missing: the tail was cut" if walk.entries else "there is no journal"
            )
        for _ in rest:
            raise _BrokenChain("it follows the head, which closes the journal")
    except _BrokenChain as error:
        seq = error.seq or walk.entries + 1
        return Verification(run=walk.run, entries=seq - 1, first_bad=seq, problem=str(error))
    except (ValidationError, RecursionError, LookupError, TypeError):  # a summary is read before its signature is met
        problem = "it cannot be read as an entry"
        return Verification(run=walk.run, entries=walk.entries, first_bad=walk.entries + 1, problem=problem)
    if walk.unknown_keys:
        return _unverified(walk.run, walk.unknown_keys)
    complete, erased = walk.last in ("ended", "erased"), walk.last == "erased"
    return Verification(run=walk.run, entries=walk.entries, complete=complete, erased=erased, unchecked=walk.unchecked)


def _unverified(run: str | None, unknown_keys: dict[str, int]) -> Verification:
    """Anybody can make a chain that holds together, so one with an unknown key is not sound either."""
    (key, first), *others = unknown_keys.items()
    problem = f"it is signed by key {key!r}, which is not among the public keys held here"
    if others:
        problem += f" (nor {', '.join(repr(other) for other, _ in others)})"
    problem += ". Run `jalon audit key` where each worker runs, and give every key with --key PUBLIC.pem"
    return Verification(run=run, entries=first - 1, first_bad=first, problem=problem, unknown_keys=(*unknown_keys,))
