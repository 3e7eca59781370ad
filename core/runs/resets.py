"""What a run has written in all of its executions, those that a reset abandoned included."""

from collections.abc import Iterable

from ..base.data import JsonObject
from ..kinds import AnyRunState, read_event
from .calls import FinishedWrite


def ever_written(entries: Iterable[JsonObject]) -> list[FinishedWrite]:
    """From the events of every entry of a journal, in order. A write that was undone is left out."""
    events: list[JsonObject] = []
    writes: dict[str, FinishedWrite] = {}

    def gather() -> None:
        record = AnyRunState("", map(read_event, events)).writes
        standing = {write.key: write for write in record.standing}
        for write in record.made:
            writes.pop(write.key, None)
        writes.update(standing)

    for event in entries:
        if event["type"] == "reset":
            gather()
            del events[event["to"] :]
        else:
            events.append(event)
    gather()
    return list(writes.values())
