"""The record of writes: what has been made, and which of it an equal call must not make again.

A root has every write of its tree. Another run has its own, those that it inherited, and those that the root has handed
it of its children. A write becomes reusable when the attempt that made it is given up: by a replan, or by a child that
ends without completing. Each is then reused once.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Collection, Iterable, Sequence

from ..base.values import Value
from .calls import FinishedWrite, PreparedCall
from .events import ChildEnded, Undone
from .tree_state import is_within


class WriteRecord:
    def __init__(self) -> None:
        self.made: list[FinishedWrite] = []
        """In order: those that this run would undo."""
        self.undone: dict[int, Undone] = {}
        """By position in `made`."""
        self.unknown: dict[str, FinishedWrite] = {}
        """By key: the writes of ended children, of which nobody knows whether they happened."""
        self.inherited: tuple[FinishedWrite, ...] = ()
        """Made by earlier attempts at the work that this run was given."""
        self.of_children: dict[str, list[FinishedWrite]] = {}
        self.untold: list[FinishedWrite] = []
        """Made by other runs, and reusable since the model's last turn."""
        self.reported: list[FinishedWrite] = []
        """Made by children that have completed since the model's last turn. Their words may not mention them."""
        self.forgotten: Value | None = None
        """What had been made when a reset took the run back. The store's claims keep these from being made again."""
        self._reusable: defaultdict[str | None, deque[FinishedWrite]] = defaultdict(deque)
        self._offered: dict[str, FinishedWrite] = {}
        """By key, as each was known when it became reusable."""
        self._reused: set[str] = set()

    @property
    def standing(self) -> list[FinishedWrite]:
        """Those made and not undone."""
        gone = {position for position, undo in self.undone.items() if not undo.error}
        return [write for position, write in enumerate(self.made) if position not in gone]

    @property
    def by_others(self) -> list[FinishedWrite]:
        return [*self.inherited, *(write for writes in self.of_children.values() for write in writes)]

    @property
    def reusable(self) -> list[FinishedWrite]:
        return [write for equal in self._reusable.values() for write in equal]

    @property
    def has_reusable(self) -> bool:
        return bool(self._reusable)

    @property
    def inherited_and_reused(self) -> tuple[str, ...]:
        return tuple(write.key for write in self.inherited if write.key in self._reused)

    def under(self, runs: Collection[str]) -> list[FinishedWrite]:
        """At a root: what these runs and their descendants have made, or may have."""
        writes = (*self.standing, *self.unknown.values())
        return [write for write in writes if any(is_within(write.run, run) for run in runs)]

    def equal_to(self, call: PreparedCall) -> FinishedWrite | None:
        """The reusable write that stands for this call."""
        return next((self._reusable[each][0] for each in call.fingerprints if each in self._reusable), None)

    def not_reused(self, calls: Sequence[PreparedCall]) -> list[PreparedCall]:
        """Those that would reach their tool if all were made in order. One reusable write excuses one call."""
        taken = Counter[str | None]()
        fresh: list[PreparedCall] = []
        for call in calls:
            equal = (each for each in call.fingerprints if taken[each] < len(self._reusable.get(each, ())))
            if (found := next(equal, None)) is None or self._reusable[found][taken[found]].outcome.status == "unknown":
                fresh.append(call)
            taken[found] += 1
        return fresh

    def add(self, write: FinishedWrite) -> None:
        if write.outcome.status == "unknown":
            self.unknown[write.key] = write
            return
        self.made.append(write)
        self.unknown.pop(write.key, None)
        if write.key in self._offered:  # its outcome was unknown, and this settled it
            self._withdraw({write.key})

    def reuse(self, fingerprint: str | None) -> FinishedWrite:
        write = self._reusable[fingerprint].popleft()
        if not self._reusable[fingerprint]:
            del self._reusable[fingerprint]
        self._reused.add(write.key)
        return write

    def inherit(self, writes: tuple[FinishedWrite, ...]) -> None:
        self.inherited = writes
        self.untold += self._offer(writes)

    def child_ended(self, end: ChildEnded) -> None:
        its = self.of_children.get(end.child, ())
        if end.status == "completed":
            self.reported += its
            return self._withdraw({*end.reused, *(write.key for write in its)})
        for write in its:
            if _settles(write, self._offered.get(write.key)):
                self._withdraw({write.key})
                del self._offered[write.key]
        self.untold += self._offer(its)

    def start_over(self, accounted: Iterable[FinishedWrite] = ()) -> None:
        """Every write is reusable again, but for those of steps that stay finished."""
        self._reusable.clear()
        self._offered = {write.key: write for write in accounted}
        latest: dict[str, FinishedWrite] = {}
        for write in (*self.inherited, *self.standing, *self.by_others):
            if write.key not in latest or _settles(write, latest[write.key]):
                latest[write.key] = write
        others = {write.key for write in self.by_others}
        self.untold = [write for write in self._offer(latest.values()) if write.key in others]

    def _offer(self, writes: Iterable[FinishedWrite]) -> list[FinishedWrite]:
        new = [write for write in writes if write.key not in self._offered]
        for write in new:
            self._offered[write.key] = write
            self._reusable[write.outcome.fingerprint].append(write)
        return new

    def _withdraw(self, keys: set[str]) -> None:
        self._reused |= keys
        for fingerprint, equal in list(self._reusable.items()):
            self._reusable[fingerprint] = deque(write for write in equal if write.key not in keys)
            if not self._reusable[fingerprint]:
                del self._reusable[fingerprint]


def _settles(write: FinishedWrite, earlier: FinishedWrite | None) -> bool:
    """Whether it is what became of a write whose outcome was unknown."""
    return earlier is not None and earlier.outcome.status == "unknown" and write.outcome.status == "completed"
