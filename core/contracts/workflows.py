"""The workflows' names and inputs."""

from datetime import timedelta

from pydantic import field_serializer

from ..budget import Dimension, Limits, Usage
from ..data import Authored, Frozen, Json, JsonObject
from ..runs.events import PlanRevised
from ..settings import Options
from ..values import Value
from ..verdicts import Verdict

RUN = "jalon.Run"
CRITIC = "jalon.Critic"
REPLAN = "jalon.Replan"
REPORT_QUERY = "report"
STATUS_ATTRIBUTE = "JalonStatus"
AGENT_ATTRIBUTE = "JalonAgent"

TASK_TIMEOUT = timedelta(seconds=6)
"""Of a workflow task, and so the wait after a worker is killed in the middle of one. Temporal's default is 10 s."""


class Request(Authored):
    """What the input of any root workflow may hold."""

    inputs: JsonObject = {}
    options: Options = Options()
    context: JsonObject = {}
    """The caller's data: tools get it, children inherit it, models never see it."""
    stored: Value | None = None
    """Further fields of this request, put in the store because they were too large for a payload."""

    @field_serializer("options")
    def _as_given(self, options: Options) -> JsonObject:
        return options.model_dump(mode="json", exclude_unset=True)


class RunRequest(Request):
    request: str = ""
    plan: JsonObject | str | None = None
    """A plan, or the text of a plan file."""
    agent: str | None = None


class RunRef(Frozen):
    """Which run an activity works for."""

    id: str
    root: str
    origin: str
    """The run id of the root's first execution. A reset and a continue-as-new both keep it."""
    store: str | None = None
    context: JsonObject = {}


class Continuation(Frozen):
    """The input after a continue-as-new. The state itself is folded again from the journal."""

    continued: RunRef
    generation: int
    events: int


class Allowed(Frozen):
    """What is left for a model call."""

    tokens: int | None = None
    seconds: float

    def less(self, usage: Usage) -> "Allowed":
        tokens = self.tokens and max(0, self.tokens - usage.tokens)
        return Allowed(tokens=tokens, seconds=max(0, self.seconds - usage.seconds))


class Consultation(Frozen):
    """The input of the critic and of replanning, which read all else from the run's journal."""

    run: RunRef
    allowed: Allowed


class Try(Frozen):
    """One request to a model."""

    usage: Usage
    faults: tuple[str, ...] = ()
    text: str = ""
    """An unusable reply, to be sent back with its faults."""


class Advice(Frozen):
    """What came of consulting a model: one of the fields after `tries`."""

    tries: tuple[Try, ...] = ()
    revision: PlanRevised | None = None
    verdict: Verdict | None = None
    data: Json = None
    exhausted: Dimension | None = None
    error: str | None = None
