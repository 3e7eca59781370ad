"""A crew's input, and its activities."""

from ..base.data import JsonObject
from .activities import ActivitySpec, Events, Nothing, RawInput, StartResult, ValueResult
from .model_calls import ModelCallInput, model_activity
from .tree import ChildSpec
from .workflows import Request


class CrewRequest(Request):
    crew: JsonObject | str = {}
    """A crew, or the text of a crew file."""


class TaskInput(ModelCallInput):
    task: str


BEGIN_CREW = ActivitySpec("jalon.begin_crew", RawInput, StartResult, attempts=4)
CLAIM = model_activity("jalon.claim", TaskInput)
REVIEW = model_activity("jalon.review", TaskInput)
TYPE_OUTPUT = model_activity("jalon.type_output", TaskInput)
TAKE_EDGE = ActivitySpec("jalon.take_edge", TaskInput, Events, journalled=True, abandonable=True)
COMMISSION = ActivitySpec("jalon.commission", TaskInput, ChildSpec, journalled=True, abandonable=True)
GATHER = ActivitySpec("jalon.gather", Nothing, ValueResult, journalled=True)
