"""The operations that consult a model. Each makes one request, and reads what it needs from the run's journal."""

import math
from typing import TypeVar

from ..budget import Dimension, Ledger, Usage
from ..data import Frozen
from ..runs.calls import Prepared
from ..runs.events import Event
from ..values import Value
from .operations import Operation
from .workflows import RunRef

TRIES = 3
"""At a usable reply."""


class Allowed(Frozen):
    """What is left for a model call."""

    tokens: int | None = None
    seconds: float

    @classmethod
    def by(cls, ledger: Ledger) -> "Allowed":
        tokens = ledger.left("tokens")
        return cls(tokens=None if tokens == math.inf else int(tokens), seconds=ledger.left("wall_time"))

    def less(self, usage: Usage) -> "Allowed":
        tokens = self.tokens and max(0, self.tokens - usage.tokens)
        return Allowed(tokens=tokens, seconds=max(0, self.seconds - usage.seconds))


class Try(Frozen):
    """One request to a model."""

    usage: Usage
    faults: tuple[str, ...] = ()
    text: str = ""
    """An unusable reply, to be sent back with its faults."""


class Consultation(Frozen):
    allowed: Allowed = Allowed(seconds=0)
    earlier: tuple[Try, ...] = ()


class AboutCall(Consultation):
    call: Prepared


class Referral(Frozen):
    """The input of the critic and of replanning."""

    run: RunRef
    allowed: Allowed


class Advice(Frozen):
    """What came of consulting a model: at most one of the fields after `tries`."""

    tries: tuple[Try, ...] = ()
    events: tuple[Event, ...] = ()
    value: Value | None = None
    call: Prepared | None = None
    exhausted: Dimension | None = None
    error: str | None = None


Asked = TypeVar("Asked", bound=Consultation)


def consultation(name: str, takes: type[Asked]) -> Operation[Asked, Advice]:
    return Operation(name, takes, Advice, attempts=8, journalled=True, abandonable=True)


PLAN = consultation("jalon.plan", Consultation)
TURN = consultation("jalon.turn", Consultation)
JUDGE = consultation("jalon.judge", Consultation)
ANSWER = consultation("jalon.answer", AboutCall)
EXTRACT = consultation("jalon.extract", AboutCall)
