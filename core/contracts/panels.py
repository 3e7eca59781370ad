"""What the workflows of a panel are given, and the operations that they perform."""

from pydantic import PositiveInt

from ..data import Authored, Frozen
from ..panels.hearings import Hearing
from ..panels.inquiry import Inquiry, Selected, SpecialistHeard, Terms
from ..panels.selection import Selection
from .advice import Consultation, consultation
from .operations import Beginning, Given, Kept, Operation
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


class Hear(Frozen):
    agent: str
    question: str
    screen: str | None = None


class AboutInquiry(Consultation):
    inquiry: Inquiry
    model: str | None = None
    ranking: Selection | None = None
    """What a router model's choice is laid over."""


BEGIN_ASK = Operation("jalon.begin_ask", Given, Beginning, attempts=4)
SELECT = Operation("jalon.select", Terms, Selected, abandonable=True)
HEAR = Operation("jalon.hear", Hear, SpecialistHeard, attempts=2, abandonable=True)
HARVEST = Operation("jalon.harvest", RefreshRequest, Hearing)
COMPOSE = Operation("jalon.compose", Inquiry, Kept)
CHOOSE = consultation("jalon.choose", AboutInquiry)
SYNTHESIZE = consultation("jalon.synthesize", AboutInquiry)
