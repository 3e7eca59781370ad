"""The runs under a run, and what their agents have said. The root knows all of its tree; another run, its children."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from ..base.budget import Dimension
from .events import ChildEnded, ChildSpent, ChildStarted, Messaged, Responded

_MAIL_KEPT = 50


@dataclass
class Child:
    start: ChildStarted
    end: ChildEnded | None = None
    spent: dict[Dimension, float] = field(default_factory=dict[Dimension, float])
    """As last heard, its own children's included."""


@dataclass
class TreeState:
    children: dict[str, Child] = field(default_factory=dict[str, Child])
    messages: dict[str, Messaged] = field(default_factory=dict[str, Messaged])
    responses: dict[str, Responded] = field(default_factory=dict[str, Responded])

    def apply(self, event: ChildStarted | ChildSpent | ChildEnded | Messaged | Responded) -> None:
        match event:
            case ChildStarted():
                self.children[event.child] = Child(event)
            case ChildSpent():
                self.children[event.child].spent = event.spent
            case ChildEnded():
                child = self.children[event.child]
                child.end, child.spent = event, child.start.lease.whole if event.spent is None else event.spent
            case Messaged():
                self.messages[event.id] = event
            case Responded():
                self.responses[event.id] = event

    def is_live(self, run: str) -> bool:
        return run in self.children and self.children[run].end is None

    def under(self, run: str) -> list[Child]:
        return [child for child in self.children.values() if child.start.parent == run]

    def finished_under(self, parents: Iterable[Child]) -> Iterator[Child]:
        """The work that was finished for these runs, without that which went into other finished work."""
        for child in (child for parent in parents for child in self.under(parent.start.child)):
            yield from [child] if child.end and child.end.status == "completed" else self.finished_under([child])

    def mail(self, agent: str) -> list[Messaged]:
        """The latest broadcasts of the others."""
        return [each for each in self.messages.values() if each.recipient is None and each.sender != agent][
            -_MAIL_KEPT:
        ]


def is_within(run: str, ancestor: str) -> bool:
    return run == ancestor or run.startswith(f"{ancestor}/")
