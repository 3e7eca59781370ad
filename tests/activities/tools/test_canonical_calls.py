"""A call is its tool and its arguments as the tool receives them."""

from datetime import date, datetime
from decimal import Decimal
from typing import Annotated, Any
from uuid import uuid4

import pytest
from pydantic import AfterValidator, BaseModel, Field, SecretStr

from jalon.activities import Tool, ToolContext, tool
from jalon.activities.tools.context import BadArguments
from jalon.core.schemas.compatibility import incompatibility

UNSET = object()


class Line(BaseModel):
    sku: str
    count: int = 1
    tags: list[str] = []


class Stamped(BaseModel):
    id: str = Field(default_factory=lambda: uuid4().hex)
    note: str = ""


@tool
def pay(
    amount: float = 0,
    exact: Decimal = Decimal("1.50"),
    text: str = "",
    anything: Any = None,
    lines: list[Line] = [],  # noqa: B006
    kinds: frozenset[str] = frozenset(),
    at: datetime | None = None,
    code: Annotated[str, AfterValidator(str.upper)] = "A",
    cents: Annotated[int, AfterValidator(lambda euros: euros * 100)] = 0,
    secret: SecretStr | None = None,
    stamp: Stamped | None = None,
    odd: Any = UNSET,
):
    return {"cents": cents, "secret": secret and secret.get_secret_value(), "unset": odd is UNSET, "exact": str(exact)}


@pytest.mark.parametrize(
    ("one", "other", "equal"),
    [
        ({"amount": 5}, {"amount": 5.0}, True),
        ({"amount": 5}, {"amount": "5.00"}, True),
        ({"amount": 5}, {"amount": 5, "text": "", "lines": [], "exact": 1.5}, True),
        ({"exact": "2.50"}, {"exact": 2.5}, True),
        ({"exact": "1e2"}, {"exact": 100}, True),
        ({"exact": "0.10000000000000000000010"}, {"exact": "0.1000000000000000000001"}, True),
        ({"lines": [{"sku": "a"}]}, {"lines": [{"count": 1.0, "sku": "a", "tags": []}]}, True),
        ({"kinds": ["b", "a"]}, {"kinds": ["a", "b"]}, True),
        ({"at": "2026-01-02T03:04:05Z"}, {"at": "2026-01-02T03:04:05+00:00"}, True),
        ({"code": "eur"}, {"code": "EUR"}, True),
        ({"stamp": {}}, {"stamp": {"note": ""}}, True),
        ({"amount": 5}, {"amount": 5.01}, False),
        ({"exact": "0.1000000000000000000001"}, {"exact": 0.1}, False),
        ({"text": "5.00"}, {"text": "5"}, False),
        ({"anything": True}, {"anything": 1}, False),
        ({"anything": [1, 2]}, {"anything": [2, 1]}, False),
        ({"secret": "one"}, {"secret": "two"}, False),
    ],
)
def test_calls_are_equal_when_the_tool_could_not_tell_them_apart(one, other, equal):
    assert (pay.bind(one).fingerprint == pay.bind(other).fingerprint) is equal


async def test_what_is_shown_has_the_defaults_and_runs_as_what_was_given():
    shown = pay.bind({"cents": 2, "secret": "s", "code": "eur", "exact": "2.50", "lines": [{"sku": "a"}]}).args
    assert shown["lines"] == [{"sku": "a", "count": 1, "tags": []}]
    assert (shown["code"], shown["amount"], shown["kinds"], "odd" in shown) == ("EUR", 0, [], False)
    assert pay.bind(shown).args == shown
    assert await pay.bind(shown).call(ToolContext()) == {"cents": 200, "secret": "s", "unset": True, "exact": "2.50"}


async def test_a_schema_gives_the_defaults_that_fit_it():
    fields = {"limit": {"type": "integer", "default": 10}, "after": {"type": "string", "default": None}}
    listing = Tool.from_schema("list", "", {"properties": fields}, lambda **args: args)
    assert listing.bind({}).args == await listing.bind({}).call(ToolContext()) == {"limit": 10}
    assert listing.bind({}).fingerprint == listing.bind({"limit": 10.0}).fingerprint


async def test_the_known_part_of_a_call_is_checked_and_previewed():
    @tool
    def book(room: str, day: date, guests: int = 2): ...

    book.preview(lambda day, guests: f"{guests} on {day:%d %B}")
    known = book.bind_some({"room": "{{a.room}}", "day": "2026-02-03"}, ["room"])
    assert (known.args, await known.preview(ToolContext())) == ({"day": "2026-02-03", "guests": 2}, "2 on 03 February")
    waiting = book.bind_some({"room": "A", "day": "2026-02-03", "guests": "{{a.n}}"}, ["guests"])
    assert (waiting.args, await waiting.preview(ToolContext())) == ({"room": "A", "day": "2026-02-03"}, None)
    with pytest.raises(BadArguments, match="day"):
        book.bind_some({"room": "{{a.room}}", "day": "2026-02-30"}, ["room"])


def mail(to: str, urgent: bool = False, lines: tuple[Line, ...] = ()): ...
def optional(to: str, urgent: bool = False, lines: tuple[Line, ...] = (), cc: list[str] = []): ...  # noqa: B006
def described(to: Annotated[str, Field(description="Who")], urgent: bool = False, lines: tuple[Line, ...] = ()): ...
def required(to: str, cc: str, urgent: bool = False, lines: tuple[Line, ...] = ()): ...
def removed(to: str, lines: tuple[Line, ...] = ()): ...
def other_default(to: str, urgent: bool = True, lines: tuple[Line, ...] = ()): ...
def other_lines(to: str, urgent: bool = False, lines: tuple[Stamped, ...] = ()): ...


@pytest.mark.parametrize(
    ("before", "function", "after", "reason"),
    [
        ({}, optional, {}, None),
        ({}, described, {"timeout": 5, "idempotent": True}, None),
        ({"confirm": True}, mail, {}, None),
        ({}, required, {}, 'it now requires "cc"'),
        ({}, removed, {}, 'it no longer takes "urgent"'),
        ({}, other_default, {}, 'the default of "urgent" is different'),
        ({}, other_lines, {}, 'it no longer takes "lines[0].sku"'),
        ({"read_only": True}, mail, {}, "it now writes"),
        ({"idempotent": True}, mail, {}, "it is no longer idempotent"),
        ({}, mail, {"confirm": True}, "it now needs confirming"),
    ],
)
def test_a_change_is_compatible_unless_an_approval_could_mean_something_else(before, function, after, reason):
    old, new = tool(mail, **before), tool(function, name="mail", **after)
    assert incompatibility(old.spec, new.spec) == reason
    assert reason or old.bind({"to": "ann"}).fingerprint == new.bind({"to": "ann"}).fingerprint
