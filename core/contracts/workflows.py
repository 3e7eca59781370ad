"""The workflows' names and inputs."""

from datetime import timedelta
from typing import Annotated

from pydantic import Field, field_serializer

from ..approvals.decisions import Name, Signature
from ..base.data import Authored, Frozen, JsonObject
from ..base.values import Value
from ..config.settings import Options
from ..journal.batches import RunKind
from ..retries.links import RetryOf

RUN = "jalon.Run"
CRITIC = "jalon.Critic"
REPLAN = "jalon.Replan"
CREW = "jalon.Crew"
ASK = "jalon.Ask"
REFRESH = "jalon.Refresh"
ROOT_TYPES: dict[str, RunKind] = {RUN: "run", CREW: "crew", ASK: "ask"}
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
    untrusted: tuple[str, ...] = ()
    """The inputs that came from outside, by name, and "request" if the request did."""
    by: Name | None = None
    """Who asks. It is only a claim, and a signature overrides it."""
    signature: Signature | None = None
    retry: RetryOf | None = Field(default=None, exclude_if=lambda link: link is None)
    """The ended run to go on from, which gives all else but the budget."""
    stored: Value | None = None
    """Further fields of this request, put in the store because they were too large for a payload."""
    trace: Annotated[str, Field(pattern=r"^00-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}$")] | None = None
    """The W3C `traceparent` of the span that started the run."""

    @field_serializer("options")
    def _as_given(self, options: Options) -> JsonObject:
        return options.model_dump(mode="json", exclude_unset=True)


class Call(Authored):
    """Its arguments are data: nothing in them is read as a reference."""

    tool: Annotated[str, Field(min_length=1)]
    args: JsonObject = {}


class RunRequest(Request):
    request: str = ""
    plan: JsonObject | str | None = None
    """A plan, or the text of a plan file."""
    agent: str | None = None
    thread: str | None = None
    """Names the conversation that the run is a part of."""
    call: Call | None = None
    """In place of a request or a plan."""
    outside: bool = False
    """A model outside Jalon wrote the call or the plan, so all of it is untrusted."""


class RunRef(Frozen):
    """Which run an activity works for."""

    id: str
    root: str
    origin: str
    """The run id of the root's first execution. A reset and a continue-as-new both keep it."""
    first: str | None = None
    """In a retry: the first run of its chain, whose running totals it shares."""
    store: str | None = None
    context: JsonObject = {}
    trace: str | None = None
    thread: str | None = None
    lock: str | None = None
    """The digest of the one that its root must hold."""


class Continuation(Frozen):
    """The input after a continue-as-new. The state itself is folded again from the journal."""

    continued: RunRef
    generation: int
    events: int
    """How many the journal has."""
    unkept: tuple[JsonObject, ...] = ()
    """Those after them. Waiting to journal them would take for ever under a steady stream of signals."""
