"""Reads what was typed after a command: inputs, budgets and a run's options."""

import getpass
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ...core.base.data import Json, JsonObject
from ...core.base.errors import Invalid, JalonError, did_you_mean
from ...core.config.settings import PRESETS, Options
from ...core.documents import Document, read_document
from ...core.plans.plan import Plan
from ...core.plans.reading import parse_plan
from ...worker.configuration import read_text

_TRUTH = {"true": True, "false": False}


def read_pairs(flag: str, pairs: Sequence[str] | None) -> JsonObject:
    """A value stays text until a parameter asks for a number. Not so `false`, since a condition takes text for true."""
    values: JsonObject = {}
    for pair in pairs or ():
        label, equals, text = pair.partition("=")
        if not (name := label.removesuffix(":").strip()) or not equals:
            raise JalonError(f'{flag} "{pair}": write NAME=VALUE, or NAME:=JSON')
        if name in values:
            raise JalonError(f"{flag} {name} is given twice: keep one, or give a list with {name}:='[…]'")
        values[name] = read_data(f"{flag} {name}", text) if label.endswith(":") else _TRUTH.get(text, text)
    return values


def read_data(place: str, text: str) -> Json:
    if text.strip() == "null":
        return None
    try:
        return read_document(text, ".json").data
    except Invalid as error:
        raise JalonError(f"{place}: {error.problems[0].message}") from None


def read_options(budget: Sequence[str] | None = None, **flags: object) -> JsonObject:
    """The options that were given, checked. One that is None is left to the agent and the configuration."""
    given = {name: value for name, value in flags.items() if value is not None}
    try:
        options = Document(given | ({"budget": _budget(budget)} if budget else {})).build(Options)
    except Invalid as error:
        raise JalonError(str(error)) from None
    return options.model_dump(mode="json", exclude_unset=True)


def read_skips(lists: Sequence[str] | None) -> list[int | str]:
    """Calls by their ids, or by their positions from 0."""
    names = [name.strip() for each in lists or () for name in each.split(",")]
    return [int(name) if name.isdecimal() else name for name in names if name]


def read_plan(file: Path) -> Plan:
    return parse_plan(read_text(file), str(file))


def sender(by: str | None = None) -> str | None:
    """Who a decision says it is from."""
    with suppress(KeyError, OSError):  # a container's user may have no name
        return by or getpass.getuser()
    return None


def _budget(entries: Sequence[str]) -> JsonObject:
    preset: JsonObject = {}
    limits: JsonObject = {}
    for entry in entries:
        key, equals, value = entry.partition("=")
        if equals:
            limits[key.strip().replace("-", "_")] = value
        elif entry in PRESETS:
            preset = PRESETS[entry].model_dump(exclude_none=True)
        else:
            advice = f"choose {', '.join(PRESETS)}, or write a limit such as tool_calls=20"
            raise JalonError(f'--budget: unknown preset "{entry}"{did_you_mean(entry, PRESETS)}: {advice}')
    return preset | limits
