"""A step's wait, as a run records it and as views show it."""

from datetime import datetime
from typing import Literal

from ..base.data import Frozen, JsonObject
from ..base.paths import shortened
from .tools import SLEEP, duration_of


class Wait(Frozen):
    run: str
    step: str
    """The call's id."""
    kind: Literal["sleep", "event", "poll"]
    event: str | None = None
    """The name of the event that it waits for."""
    until: str | None = None
    """A poll's condition."""
    ends_at: datetime | None = None
    """When a sleep is over, or another wait times out."""

    @property
    def place(self) -> tuple[str, str]:
        return self.run, self.step

    @property
    def gist(self) -> str:
        return f'event "{self.event}"' if self.kind == "event" else self.kind

    def __str__(self) -> str:
        end = f"{self.ends_at:%Y-%m-%d %H:%M:%S} UTC" if self.ends_at else None
        if self.kind == "sleep":
            return f"sleeps until {end}"
        what = f"waits for the {self.gist}" if self.event else f"polls until {shortened(self.until or '', 200)}"
        return f"{what}, and gives up at {end}" if end else what


def wait_of_call(run: str, step: str, tool: str, args: JsonObject, now: datetime) -> Wait:
    """Of a call of one of the built-in tools. Raises JalonError if its duration is none."""
    if tool == SLEEP.name:
        return Wait(run=run, step=step, kind="sleep", ends_at=now + duration_of(args["duration"]))
    ends_at = now + duration_of(args["timeout"]) if "timeout" in args else None
    return Wait(run=run, step=step, kind="event", event=args["name"], ends_at=ends_at)


def event_origin(step: str) -> str:
    """Anyone who can signal a run can send it an event, so its data is never trusted."""
    return f"the event that step {step} waited for"
