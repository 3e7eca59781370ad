"""Who waits for what, and the events that nobody has taken yet. A root knows the waits of all its tree."""

from dataclasses import dataclass, field

from ..runs import events as e
from .wait import Wait


@dataclass
class WaitState:
    open: dict[tuple[str, str], Wait] = field(default_factory=dict[tuple[str, str], Wait])
    """By run and call, the oldest first."""
    kept: list[e.EventReceived] = field(default_factory=list[e.EventReceived])
    """In the order in which they came."""
    seen: set[str] = field(default_factory=set[str])
    """The ids of all the events that have come."""

    @property
    def gists(self) -> tuple[str, ...]:
        """For a line in a list."""
        return tuple(dict.fromkeys(wait.gist for wait in self.open.values()))[:5]

    def event_for(self, wait: Wait) -> e.EventReceived | None:
        """Each event ends one wait: the one that has waited longest for its name."""
        event = next((each for each in self.kept if each.name == wait.event), None)
        first = event and next((each for each in self.open.values() if each.event == wait.event), None)
        return event if first and first.place == wait.place else None

    def apply(self, event: e.WaitBegan | e.WaitEnded | e.EventReceived) -> None:
        match event:
            case e.WaitBegan(wait=wait):
                self.open[wait.place] = wait
            case e.WaitEnded():
                # A root ends a child's wait when it hands it an event, before the child says so too.
                wait = self.open.get((event.run, event.step))
                if wait and event.took_event and (taken := self.event_for(wait)):
                    self.kept.remove(taken)
                self.open.pop((event.run, event.step), None)
            case e.EventReceived(repeated=False):
                self.kept.append(event)
                self.seen.update(filter(None, [event.id]))
            case e.EventReceived():
                pass

    def abandon(self, run: str) -> None:
        """The steps that waited in that run will not go on."""
        self.open = {place: wait for place, wait in self.open.items() if wait.run != run}
