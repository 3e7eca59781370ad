import asyncio
import contextvars
import os
import sqlite3
import subprocess
import sys
import threading
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Annotated

import pytest
from pydantic import BaseModel, Field

from jalon.activities.calls.binding import explained
from jalon.activities.tools.tool import BadArguments, Tool, ToolContext, ToolError, UnusableResult, tool
from jalon.core.base.errors import JalonError

CTX = ToolContext(run_id="run")


@dataclass
class Receipt:
    amount: Decimal
    day: date


class Reading(BaseModel):
    level: float = Field(alias="Level")


def make_refund():
    @tool(confirm=True, timeout=5)
    def refund(ctx: "ToolContext", order: str, amount: "Decimal", day: date = date(2026, 1, 2)) -> Receipt:
        """Pay back."""
        assert ctx.run_id == "run"
        return Receipt(amount, day)

    return refund


async def result_of(function, **args):
    return await tool(function, name="it").bind(args).call(CTX)


def test_a_tool_is_described_by_its_function_and_stays_callable():
    refund = make_refund()
    spec = refund.spec
    assert (spec.name, spec.description, spec.writes, spec.confirm) == ("refund", "Pay back.", True, True)
    assert list(spec.parameters["properties"]) == ["order", "amount", "day"]
    assert spec.parameters["required"] == ["order", "amount"]
    assert spec.parameters["additionalProperties"] is False
    assert list(spec.returns["properties"]) == ["amount", "day"]
    assert refund(CTX, "1", Decimal(2)) == Receipt(Decimal(2), date(2026, 1, 2))


async def test_arguments_are_conformed_then_typed():
    bound = make_refund().bind({"order": 1042, "amount": 19.99})
    assert bound.args == {"order": "1042", "amount": 19.99, "day": "2026-01-02"}
    assert await bound.call(CTX) == {"amount": "19.99", "day": "2026-01-02"}


async def test_parameters_may_have_any_name_and_a_field_for_default():
    def odd(schema: str, _private: int, model_config: Annotated[int, Field(gt=0)] = 3, json: int = Field(4, le=9)):
        return [schema, _private, model_config, json]

    assert await result_of(odd, schema="s", _private=1) == ["s", 1, 3, 4]
    with pytest.raises(BadArguments, match="json must be at most 9"):
        await result_of(odd, schema="s", _private=1, json=10)


@pytest.mark.parametrize(
    ("args", "words"),
    [
        ({"amount": 1}, '"order" is required'),
        ({"order": "1", "amount": 1, "ctx": {}}, '"ctx" is unknown'),
        ({"order": "1", "amount": 1, "day": "soon"}, "day: .*valid date"),
        ({"order": "1", "amount": float("nan")}, "bad arguments"),
        ({f"{n}" + "x" * 5000: 1 for n in range(30)}, "more$"),
    ],
)
def test_bad_arguments_get_a_short_message(args, words):
    with pytest.raises(BadArguments, match=words) as raised:
        make_refund().bind(args)
    assert len(str(raised.value)) < 3000


def generator():
    yield


def takes_a_client(client: threading.Thread): ...


def takes_a_stranger(order: "Missing"): ...  # noqa: F821


@pytest.mark.parametrize(
    ("declare", "words"),
    [
        (lambda: tool(lambda: 1, name="a", quick=True), "only a read can be quick"),
        (lambda: tool(lambda *args: 1, name="a"), "cannot be positional"),
        (lambda: tool(lambda **kwargs: 1, name="a"), "has no schema"),
        (lambda: tool(lambda: 1), "give it a name"),
        (lambda: tool("refund"), "options go by keyword"),
        (lambda: tool(lambda: 1, name="a", readonly=True), 'did you mean "read_only"'),
        (lambda: tool(lambda: 1, name="a", timeout=0), "more than zero"),
        (lambda: tool(generator), "generator"),
        (lambda: tool(takes_a_client), "ctx.deps"),
        (lambda: tool(takes_a_stranger), 'type of "order"'),
        (lambda: make_refund().check(lambda ordr: None), 'did you mean "order"'),
        (lambda: tool(lambda: 1, name="a", read_only=True).undo(lambda: None), "nothing to undo"),
        (lambda: Tool.from_schema("a", "", {"type": "objet"}, lambda: 1), "not a JSON Schema"),
        (lambda: Tool.from_schema("a", "", {"properties": {"x": {}}}, lambda: 1), "does not take x"),
    ],
)
def test_bad_set_up_raises_at_once(declare, words):
    with pytest.raises(JalonError, match=words):
        declare()


async def test_a_tool_from_a_schema_gets_keywords_and_its_context():
    schema = {"type": "object", "properties": {"user-id": {"type": "string"}}}
    made = Tool.from_schema("crm:users/get", "", schema, lambda ctx, **args: [ctx.run_id, args], returns={})
    assert await made.bind({"user-id": 7}).call(CTX) == ["run", {"user-id": "7"}]
    with pytest.raises(BadArguments):
        made.bind({"other": 1})


@pytest.mark.parametrize("nothing", [[], (), 0])
async def test_a_check_that_returns_no_rows_settles_nothing(nothing):
    refund = make_refund()
    refund.check(lambda: nothing)
    with pytest.raises(JalonError, match="return None if the write did not happen"):
        await refund.bind({"order": "1", "amount": 2}).check(CTX)


async def test_a_check_may_return_the_empty_list_that_its_tool_would():
    @tool
    def purge() -> list[str]:
        return []

    purge.check(lambda: [])
    assert await purge.bind({}).check(CTX) == []


def test_an_error_of_a_task_group_names_its_causes():
    group = ExceptionGroup("unhandled errors in a TaskGroup", [KeyError("sku"), ToolError("no stock")])
    assert explained(group) == "KeyError: 'sku'; no stock"


async def test_hooks_take_what_they_name():
    refund, undone = make_refund(), []
    assert not (refund.can_check or refund.spec.has_undo)
    assert await refund.bind({"order": "1", "amount": 2}).preview(CTX) is None
    refund.check(lambda amount, day: amount > 1 and Receipt(amount, day))
    refund.preview(lambda ctx, order: f"{ctx.run_id} {order}")

    @refund.undo
    async def _(result: Receipt, order: str):
        undone.append((result, order))

    bound = refund.bind({"order": "1", "amount": 2})
    await bound.undo(CTX, await bound.check(CTX))
    assert refund.can_check and refund.spec.has_undo
    assert undone == [(Receipt(Decimal(2), date(2026, 1, 2)), "1")]
    assert await bound.preview(CTX) == "run 1"
    assert await refund.bind({"order": "1", "amount": 1}).check(CTX) is None
    with pytest.raises(ToolError, match="not what the undo takes"):
        await bound.undo(CTX, None)


@pytest.mark.parametrize(("answer", "refusal"), [(None, ""), (True, ""), ("", ""), (False, "not hold"), ("No", "No")])
async def test_a_precondition_refuses_by_false_or_a_reason(answer, refusal):
    refund = make_refund()
    refund.precondition(lambda: answer)
    test = refund.bind({"order": "1", "amount": 2}).precondition(CTX)
    if refusal:
        with pytest.raises(ToolError, match=refusal):
            await test
    else:
        assert await test is None


async def test_results_become_json():
    database = sqlite3.connect(":memory:")
    database.row_factory = sqlite3.Row
    row = database.execute("SELECT 1 AS one").fetchone()
    database.close()
    value = [Reading(Level=float("inf")), {3}, float("nan"), {1: (2,)}, row]
    assert await result_of(lambda: value) == [{"Level": None}, [3], None, {"1": [2]}, {"one": 1}]


@pytest.mark.parametrize("value", [object(), b"\xff"], ids=["object", "bytes"])
async def test_a_result_that_is_not_json_still_says_that_the_tool_ran(value):
    with pytest.raises(UnusableResult, match="the tool ran"):
        await result_of(lambda: value)


async def exits():
    sys.exit(3)


async def is_cancelled():
    raise asyncio.CancelledError


@pytest.mark.parametrize("function", [lambda: sys.exit(3), exits, is_cancelled, lambda: next(iter(()))])
async def test_a_tool_cannot_stop_the_worker(function):
    with pytest.raises(RuntimeError, match="the tool raised"):
        await result_of(function)


async def test_hundreds_of_sync_tools_run_at_once_with_their_context_variables():
    barrier, variable = threading.Barrier(301, timeout=60), contextvars.ContextVar("variable")
    variable.set("carried")
    bound = tool(lambda: (barrier.wait(), variable.get())[1], name="wait").bind({})
    *results, _ = await asyncio.gather(*(bound.call(CTX) for _ in range(300)), asyncio.to_thread(barrier.wait))
    assert results == ["carried"] * 300


def test_schemas_agree_between_processes_and_a_hung_tool_does_not_block_exit():
    code = """
import asyncio, datetime, threading
from jalon.activities.tools.tool import ToolContext, tool

@tool
def hang(tags: frozenset[str] = frozenset("abcdef"), at: datetime.datetime = datetime.datetime.now()):
    started.set()
    threading.Event().wait()

async def main():
    call = asyncio.create_task(hang.bind({}).call(ToolContext()))
    await asyncio.to_thread(started.wait)

started = threading.Event()
asyncio.run(main())
print(hang.spec.digest)
"""
    command = [sys.executable, "-c", code]
    one, other = (subprocess.check_output(command, env=os.environ | {"PYTHONHASHSEED": n}, timeout=60) for n in "12")
    assert one == other
