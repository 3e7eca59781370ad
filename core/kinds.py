"""Adds crews and questions to the engine's events and state. The engine reaches neither except through here."""

from collections.abc import Iterable
from functools import cache
from typing import Annotated, TypeAlias

from pydantic import Field, TypeAdapter

from .base.data import JsonObject
from .crews.events import CrewEvent, CrewFormed
from .crews.state import CrewState
from .runs.events import ChildStarted, RunEvent
from .runs.state import RunState
from .specialists.state import AskEvent, AskState, SpecialistAsked, SpecialistHeard

Event: TypeAlias = Annotated[RunEvent | CrewEvent | AskEvent, Field(discriminator="type")]


class AnyRunState(RunState):
    """The state of a run, a crew or a question."""

    def __init__(self, run: str = "", events: Iterable[Event] = ()) -> None:
        self.crew: CrewState | None = None
        self.ask: AskState | None = None
        self._asked_at: dict[str, float] = {}
        """The working time at which each specialist was asked."""
        super().__init__(run)
        for event in events:
            self.apply(event)

    def apply(self, event: Event) -> None:
        if isinstance(event, CrewFormed):
            self.crew, self.phase = CrewState(event), "running"
        elif isinstance(event, CrewEvent):
            assert self.crew
            self.crew.apply(event)
        elif isinstance(event, AskEvent):
            self.ask, self.phase = (self.ask or AskState()).after(event), "running"
            self._charge(event)
        else:
            super().apply(event)
            if self.crew and isinstance(event, ChildStarted) and event.task:
                self.crew.add_attempt(event.task, self.tree.children[event.child])

    def _charge(self, event: AskEvent) -> None:
        if self.setup.version > 1 and isinstance(event, SpecialistAsked):
            self.ledger.used["tool_calls"] += 1
            self._asked_at[event.agent] = self.ledger.clock
        elif isinstance(event, SpecialistHeard) and event.hearing.agent in self._asked_at:
            self.ledger.work(event.hearing.seconds or 0, since=self._asked_at[event.hearing.agent])


@cache
def _adapter() -> TypeAdapter[Event]:
    return TypeAdapter(Event)


def read_event(data: JsonObject) -> Event:
    return _adapter().validate_python(data)
