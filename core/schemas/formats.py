"""Text that does not have the `format` which its schema gives."""

from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from functools import cache
from ipaddress import IPv4Address, IPv6Address
from typing import Any
from uuid import UUID

from pydantic import AnyUrl, TypeAdapter

from ..base.data import Json, JsonObject
from ..base.paths import Path, described, dotted, members
from .validation import Fault, shapes_inside, shapes_of

_FORMATS: dict[str, tuple[type, str]] = {
    "date": (date, "a date such as 2026-03-31"),
    "date-time": (datetime, "a date and time such as 2026-03-31T09:30:00Z"),
    "time": (time, "a time such as 09:30:00"),
    "duration": (timedelta, "a duration such as PT1H30M"),
    "uuid": (UUID, "a UUID"),
    "uri": (AnyUrl, "a URL"),
    "ipv4": (IPv4Address, "an IPv4 address"),
    "ipv6": (IPv6Address, "an IPv6 address"),
}


def format_faults(value: Json, schema: JsonObject) -> list[Fault]:
    """As lenient as pydantic is. Text that holds a reference is not judged."""

    def look(value: Json, shapes: list[JsonObject], path: Path) -> Iterator[Fault]:
        for key, each in members(value) if any(shapes) else ():
            yield from look(each, shapes_inside(shapes, key, schema), (*path, key))
        if isinstance(value, str) and "{{" not in value:
            names = [str(shape.get("format")) for shape in shapes if shape.get("type") != "null"]
            if names and all(name in _FORMATS and not _reader(name).isinstance_python(value) for name in names):
                yield Fault(path, f"{dotted(path)} must be {_FORMATS[names[0]][1]}, not {described(value)}")

    return list(look(value, shapes_of(schema, schema), ()))


@cache
def _reader(name: str) -> Any:
    return TypeAdapter[Any](_FORMATS[name][0]).validator
