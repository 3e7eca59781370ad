"""Asking a tool's own hints about the dates, ids and addresses in a plan, before anything has run."""

from collections.abc import Callable

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from ...core.base.data import Json, JsonObject, to_json
from ...core.base.paths import described, dotted, has
from ...core.plans.references import texts_in
from ...core.schemas.validation import Fault

_FORMAT_ERRORS = ("date", "time", "uuid_", "url_", "ip_")
"""How pydantic's names for them start. A user's validator may judge otherwise once the earlier steps have run."""


def format_refusals(read: Callable[[str], object], args: JsonObject) -> list[Fault]:
    try:
        read(to_json(args))
    except ValidationError as error:
        return list({fault.path: fault for each in error.errors() if (fault := _fault(each, args))}.values())
    except (Exception, KeyboardInterrupt, SystemExit):  # a validator of the user's that has met a reference
        pass
    return []


def _fault(error: ErrorDetails, args: JsonObject) -> Fault | None:
    kind, is_email = error["type"], error["msg"].startswith("value is not a valid email")
    if not (kind.startswith(_FORMAT_ERRORS) or is_email) or kind.endswith(("_past", "_future")):
        return None
    value: Json = args
    path: list[str | int] = []
    for key in error["loc"]:
        if has(value, key):
            value = value[key]
            path.append(key)
        elif texts_in(value):  # the key names a member of a union, and another may fit once references are known
            return None
    if texts_in(value):
        return None
    return Fault(tuple(path), f"{dotted(path)} cannot be {described(value)}: {error['msg']}")
