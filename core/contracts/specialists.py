"""What the workflows of a panel are given, and the operations that they perform."""

from pydantic import PositiveInt

from ..base.data import Authored, Frozen
from ..specialists.calls import SpecialistCall
from ..specialists.selection import Selection
from ..specialists.state import AskSettings, AskState, Selected, SpecialistHeard
from .activities import ActivitySpec, RawInput, StartResult, ValueResult
from .model_calls import ModelCallInput, model_activity
from .workflows import Request


class AskRequest(Request):
    question: str = ""
    screen: str | None = None
    agents: tuple[str, ...] = ()
    """Call these, and no others."""
    max_agents: PositiveInt | None = None
    select_only: bool = False
    """End with the selection, and call nobody."""
    refresh: bool = False
    proof: str | None = None
    """Of the admin key, which itself must never be sent."""


class RefreshRequest(Authored):
    agent: str
    store: str | None = None
    """The id of the store to fill, if it matters which."""


class SpecialistInput(Frozen):
    agent: str
    question: str
    screen: str | None = None
    seconds: float | None = None
    """The working time that is left."""


class AskModelInput(ModelCallInput):
    inquiry: AskState
    model: str | None = None
    ranking: Selection | None = None
    """What a router model's choice is laid over."""


BEGIN_ASK = ActivitySpec("jalon.begin_ask", RawInput, StartResult, attempts=4)
SELECT = ActivitySpec("jalon.select", AskSettings, Selected, abandonable=True)
CALL_SPECIALIST = ActivitySpec("jalon.hear", SpecialistInput, SpecialistHeard, attempts=2, abandonable=True)
REFRESH_FINDINGS = ActivitySpec("jalon.harvest", RefreshRequest, SpecialistCall)
COMPOSE = ActivitySpec("jalon.compose", AskState, ValueResult)
CHOOSE = model_activity("jalon.choose", AskModelInput)
SYNTHESIZE = model_activity("jalon.synthesize", AskModelInput)
