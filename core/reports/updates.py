"""What a run's stream gives, and how drafts of the answer become pieces of text that add up to it."""

from collections.abc import Iterator
from typing import Literal

from ..base.data import Frozen, JsonObject
from .gates import GateReport
from .report import Report


class Draft(Frozen):
    """What a model has written so far of an answer."""

    request: str
    """Tells one request to the model from the next."""
    text: str = ""


class Update(Frozen):
    """One item of `run.stream()`. An `end` has a `report`, and any other but `restart` the field of its own name."""

    type: Literal["event", "gate", "text", "restart", "end"]
    event: JsonObject | None = None
    gate: GateReport | None = None
    text: str | None = None
    report: Report | None = None


class AnswerText:
    """The pieces since the last restart add up to the latest draft and, once the run has ended, to its answer."""

    def __init__(self) -> None:
        self._given = Draft(request="")

    def follow(self, draft: Draft | None) -> Iterator[Update]:
        draft, given = draft or Draft(request=""), self._given
        goes_on = draft.request == given.request and draft.text.startswith(given.text)
        self._given = draft
        if given.text and not goes_on:
            yield Update(type="restart")
        if text := draft.text.removeprefix(given.text if goes_on else ""):
            yield Update(type="text", text=text)

    def finish(self, report: Report) -> Iterator[Update]:
        words = report.result if report.mode == "direct" and report.status == "completed" else None
        words = words if report.answer is None else report.answer
        return self.follow(Draft(request=self._given.request, text=words if isinstance(words, str) else ""))
