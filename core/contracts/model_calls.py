"""The activities that call a model. Each makes one request, and reads what it needs from the run's journal."""

import math
from typing import TypeVar

from ..base.budget import Dimension, Ledger, Usage
from ..base.data import Frozen
from ..base.values import Value
from ..kinds import Event
from ..runs.calls import PreparedCall
from .activities import ActivitySpec
from .workflows import RunRef

TRIES = 3
"""At a usable reply."""


class ModelAllowance(Frozen):
    """What is left for a model call."""

    tokens: int | None = None
    seconds: float
    cost: float | None = None

    @classmethod
    def by(cls, ledger: Ledger) -> "ModelAllowance":
        tokens, cost = ledger.left("tokens"), ledger.left("cost")
        return cls(
            tokens=None if tokens == math.inf else int(tokens),
            seconds=ledger.left("wall_time"),
            cost=None if cost == math.inf else cost,
        )

    def less(self, usage: Usage) -> "ModelAllowance":
        tokens = self.tokens and max(0, self.tokens - usage.tokens)
        cost = self.cost and max(0, self.cost - (usage.cost or 0))
        return ModelAllowance(tokens=tokens, seconds=max(0, self.seconds - usage.seconds), cost=cost)


class ModelTry(Frozen):
    """One request to a model."""

    usage: Usage
    faults: tuple[str, ...] = ()
    text: str = ""
    """An unusable reply, to be sent back with its faults."""
    exchange: Value | None = None


class ModelCallInput(Frozen):
    allowed: ModelAllowance = ModelAllowance(seconds=0)
    earlier: tuple[ModelTry, ...] = ()


class StepModelInput(ModelCallInput):
    call: PreparedCall


class AnswerInput(ModelCallInput):
    failure: str = ""
    """Why the run is about to fail, if it is."""


class ModelWorkflowInput(Frozen):
    """The input of the critic and of replanning."""

    run: RunRef
    allowed: ModelAllowance


class ModelCallResult(Frozen):
    """What came of calling a model: at most one of the fields after `tries`, though events may go with an error."""

    tries: tuple[ModelTry, ...] = ()
    events: tuple[Event, ...] = ()
    value: Value | None = None
    call: PreparedCall | None = None
    exhausted: Dimension | None = None
    error: str | None = None


ModelInput = TypeVar("ModelInput", bound=ModelCallInput)


def model_activity(name: str, input: type[ModelInput]) -> ActivitySpec[ModelInput, ModelCallResult]:
    return ActivitySpec(name, input, ModelCallResult, attempts=8, journalled=True, abandonable=True)


PLAN = model_activity("jalon.plan", ModelCallInput)
TURN = model_activity("jalon.turn", ModelCallInput)
JUDGE = model_activity("jalon.judge", ModelCallInput)
ANSWER = model_activity("jalon.answer", StepModelInput)
WORD_ANSWER = model_activity("jalon.word_answer", AnswerInput)
EXTRACT = model_activity("jalon.extract", StepModelInput)
