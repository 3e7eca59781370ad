"""The activity that polls."""

from datetime import datetime, timedelta

from ..base.data import Frozen
from ..base.values import Value
from ..runs.calls import Outcome
from .activities import ActivitySpec
from .calls import Scope, ToolCall


class PollInput(Frozen):
    call: ToolCall
    scope: Scope
    item: Value | None = None
    until: str
    every: timedelta
    ends_at: datetime


POLL = ActivitySpec("jalon.poll", PollInput, Outcome, attempts=0)
