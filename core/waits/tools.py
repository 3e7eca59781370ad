"""The built-in tools with which a run waits."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import timedelta
from functools import cache

from pydantic import TypeAdapter, ValidationError

from ..base.data import Json, JsonObject, to_json
from ..base.errors import JalonError
from ..base.paths import shortened
from ..base.tools import ToolSpec, Traits
from ..config.settings import Duration

MAX_NAME_CHARACTERS = 200

_DURATION: JsonObject = {"anyOf": [{"type": "string", "maxLength": 50}, {"type": "number"}]}
_FORMS = 'Seconds, or a text such as "90s", "5 min", "2h" or "3 days".'


def _spec(name: str, description: str, required: JsonObject, optional: JsonObject) -> ToolSpec:
    parameters = {"type": "object", "properties": required | optional, "required": list(required)}
    closed = parameters | {"additionalProperties": False}
    return ToolSpec(name=name, description=description, parameters=closed, read_only=True, in_workflow=True)


SLEEP = _spec("sleep", "Wait for some time.", {"duration": _DURATION | {"description": _FORMS}}, {})
WAIT_FOR_EVENT = _spec(
    "wait_for_event",
    "Wait until another system sends the event that has this name, and get its data.",
    {"name": {"type": "string", "minLength": 1, "maxLength": MAX_NAME_CHARACTERS}},
    {"timeout": _DURATION | {"description": f"The call fails after this long. {_FORMS}"}},
)
WAIT_TOOLS = (SLEEP, WAIT_FOR_EVENT)
DURATION_ARGUMENTS = {SLEEP.name: "duration", WAIT_FOR_EVENT.name: "timeout"}


def is_wait(tool: Traits | None) -> bool:
    """A user's own tool may have the same name."""
    return tool is not None and tool.in_workflow and tool.name in DURATION_ARGUMENTS


def may_poll(tools: Mapping[str, Traits]) -> bool:
    """Whether a planner may write `until`. A poll is a read and a sleep in turn, so it comes with `sleep`."""
    return is_wait(tools.get(SLEEP.name))


def duration_of(written: Json) -> timedelta:
    """Zero is allowed, since a duration may be worked out from data."""
    if not isinstance(written, bool):
        with suppress(ValidationError, OverflowError):
            return timedelta(0) if written == 0 else _durations().validate_python(written)
    advice = 'write seconds, or "90s", "5 min", "2h" or "3 days", up to 100 years'
    raise JalonError(f"{shortened(to_json(written))} is not a duration: {advice}")


@cache
def _durations() -> TypeAdapter[timedelta]:
    return TypeAdapter(Duration)
