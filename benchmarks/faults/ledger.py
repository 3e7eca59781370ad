"""The outside world: a file of all that was really done, which no kill or stall can lock or tear."""

import json
import os
import time
from pathlib import Path
from typing import Literal, NamedTuple, Self, TypeAlias

from jalon.activities import ToolContext

Moment: TypeAlias = Literal["began", "acted", "returned", "undone", "approved"]
"""A call has `began`, has `acted` once its effect is in the world, and then has `returned`."""


class Entry(NamedTuple):
    name: str
    moment: Moment
    key: str
    pid: int
    at: float


class Ledger:
    def __init__(self, folder: Path) -> None:
        self.context = {"ledger": str(folder)}
        """To start a run with, so that its tools find the ledger."""
        self._folder = folder
        self._file = folder / "ledger.jsonl"
        self._entries: list[Entry] = []
        self._bytes_read = 0

    @classmethod
    def of(cls, ctx: ToolContext) -> Self:
        return cls(Path(ctx.context["ledger"]))

    def note(self, name: str, moment: Moment, key: str = "") -> None:
        with self._file.open("ab", buffering=0) as file:  # one system call, so the line is whole or absent
            file.write(f"{json.dumps(Entry(name, moment, key, os.getpid(), time.time()))}\n".encode())

    def entries(self) -> list[Entry]:
        with self._file.open("a+b") as file:
            file.seek(self._bytes_read)
            lines = [line for line in file if line.endswith(b"\n")]
        self._bytes_read += sum(map(len, lines))
        self._entries += [Entry(*json.loads(line)) for line in lines]
        return self._entries

    def find(self, name: str, moment: Moment) -> list[Entry]:
        return [entry for entry in self.entries() if entry.name == name and entry.moment == moment]

    def span(self, run: str) -> tuple[float, float] | None:
        """From the first to the last that was heard of the calls whose names begin with the run's."""
        calls = (each for each in self.entries() if each.moment != "approved")
        times = [each.at for each in calls if each.name.startswith(f"{run}.")]
        return (min(times), max(times)) if times else None

    def overlap(self, one: str, other: str) -> bool:
        first, second = self.span(one), self.span(other)
        return bool(first and second and first[0] < second[1] and second[0] < first[1])

    def unfinished(self) -> list[Entry]:
        """The last that was heard of each call that has not returned."""
        calls = (entry for entry in self.entries() if entry.moment in ("began", "acted", "returned"))
        return [last for last in {(each.name, each.pid): each for each in calls}.values() if last.moment != "returned"]

    def hold(self, name: str, moment: Moment) -> None:
        """Makes the call stand still just after that moment, until it is released."""
        self._hold(name, moment).touch()

    def release(self) -> None:
        for hold in self._folder.glob("*.hold"):
            hold.unlink()

    def is_held(self, name: str, moment: Moment) -> bool:
        return self._hold(name, moment).exists()

    def reach(self, name: str, moment: Moment, key: str, linger: float = 0) -> None:
        """How a call passes a moment."""
        self.note(name, moment, key)
        time.sleep(linger)
        while self.is_held(name, moment):
            time.sleep(0.05)

    def _hold(self, name: str, moment: Moment) -> Path:
        return self._folder / f"{name}.{moment}.hold"
