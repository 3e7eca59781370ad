"""Functions as people write them, and what is known of their arguments before a run."""

from __future__ import annotations

import asyncio
import json
import re
from datetime import date
from functools import partial
from typing import Annotated, Literal
from uuid import UUID

import pytest
from pydantic import AliasChoices, AwareDatetime, BaseModel, BeforeValidator, Field

from jalon.activities.tools.tool import BadArguments, Tool, ToolContext, UnusableResult, tool
from jalon.core import parse_plan
from jalon.core.plans.validation import ValidationContext, validate


async def call(made, **args):
    return await made.bind(args).call(ToolContext())


def checked(made, args, inputs=None, **step):
    plan = parse_plan(json.dumps({"steps": [{"id": "a", "tool": made.name, "args": args, **step}]}))
    return validate(plan, ValidationContext({made.name: made.spec}, inputs=inputs, readers={made.name: made}))


class Guest(BaseModel, validate_by_name=True):
    guest_id: int = Field(validation_alias=AliasChoices("guestId", "id"))
    born: date | None = None


@tool
def book(
    day: date | None = None,
    at: AwareDatetime | None = None,
    room: UUID | int = 0,
    guests: list[Guest] = (),
    loose: Annotated[date, BeforeValidator(lambda _: date.min)] | None = None,
) -> int:
    return len(guests)


async def test_a_callable_object_is_a_tool():
    class Finder:
        async def __call__(self, kind: Literal["a", "b"]) -> str:
            """Find one."""
            return kind

    finder = tool(name="finder")(Finder())
    assert (finder.spec.description, await call(finder, kind="b")) == ("Find one.", "b")


async def test_an_argument_bound_by_partial_is_fixed():
    def invoices(year: int, tenant: str):
        return tenant

    ours = partial(invoices, tenant="ours")
    schema = {"properties": {"year": {}, "tenant": {}}, "required": ["tenant"]}
    for made in tool(name="invoices")(ours), Tool.from_schema("invoices", "", schema, ours):
        assert list(made.spec.parameters["properties"]) == ["year"]
        assert await call(made, year=1) == "ours"
        with pytest.raises(BadArguments, match='"tenant" is unknown'):
            made.bind({"year": 1, "tenant": "theirs"})


async def test_an_argument_comes_under_any_name_that_pydantic_takes():
    @tool
    def send(from_: Annotated[str, Field(alias="from")], to_: str = Field("me", alias="to")):
        return [from_, to_]

    send.preview(lambda to_: to_)
    for args in {"from": "a", "to": "b"}, {"from_": "a", "to_": "b"}:
        assert await call(send, **args) == ["a", "b"]
        assert await send.bind(args).preview(ToolContext()) == "b"
        assert not checked(send, args).problems
    assert await call(book, guests=[{"guestId": 1}, {"id": 2}, {"guest_id": 3}]) == 3


async def test_a_pattern_takes_what_pydantic_takes():
    @tool
    def greet(
        who: Annotated[str, Field(pattern=r"^\p{L}+$")],
        how: Annotated[str, Field(pattern=re.compile("^(?=h)[a-z]+$", re.IGNORECASE))],
    ):
        return who

    assert await call(greet, who="Zoë", how="HI") == "Zoë"


async def test_one_bad_character_does_not_lose_a_result():
    assert await call(tool(name="t")(lambda: {"caf\udce9": ["\ud83d", b"caf\xe9 noir"]})) == {
        "caf\ufffd": ["\ufffd", "caf\ufffd noir"]
    }
    with pytest.raises(UnusableResult):
        await call(tool(name="t")(lambda: iter(["a", "\ud83d", "b"])))


@pytest.mark.parametrize("kind", [KeyboardInterrupt, SystemExit, GeneratorExit, BaseException, asyncio.CancelledError])
async def test_nothing_that_a_tool_raises_ends_the_loop(kind):
    @tool
    async def stop():
        raise kind

    with pytest.raises(RuntimeError, match=kind.__name__):
        await call(stop)


@pytest.mark.parametrize(
    ("args", "more", "place"),
    [
        ({"day": "next Friday"}, {}, "day"),
        ({"day": "2026-02-30"}, {}, "day"),
        ({"at": "2026-02-03T10:00"}, {}, "at"),
        ({"room": "blue"}, {}, "room"),
        ({"guests": [{"guestId": "{{input.n}}", "born": "31/03/90"}]}, {}, "guests[0].born"),
        ({"day": "{{input.day}}"}, {"inputs": {"day": "soon"}}, "day"),
        ({"day": "{{item}}"}, {"for_each": ["2026-02-03", "soon"]}, "day"),
        ({"day": "{{input.day}}"}, {"inputs": {"day": ""}, "when": "input.day"}, None),
        ({"day": "{{input.day}}", "room": "{{input.room}}"}, {}, None),
        ({"day": "2026-02-03T00:00:00", "at": "2026-02-03 10:00Z", "loose": "any day"}, {}, None),
    ],
)
def test_a_plan_is_refused_for_just_the_formats_that_its_tool_would_refuse(args, more, place):
    found = checked(book, args, **more)
    assert [problem.message.split()[3] for problem in found.problems] == [place] * bool(place)
    assert not found.warnings


async def test_a_format_that_only_a_schema_gives_is_a_warning():
    made = Tool.from_schema("t", "", {"properties": {"day": {"type": "string", "format": "date"}}}, lambda day: day)
    found = checked(made, {"day": "today"})
    assert not found.problems
    assert "day must be a date" in found.warnings[0].message
    assert await call(made, day="today") == "today"
