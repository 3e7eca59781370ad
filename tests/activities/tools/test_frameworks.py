"""Tools of pydantic-ai and LangChain, taken as they are."""

import sys
from datetime import date, timedelta
from typing import Annotated

import pytest
from langchain_core.tools import InjectedToolArg, InjectedToolCallId, ToolException
from langchain_core.tools import tool as langchain_tool
from langgraph.prebuilt import ToolRuntime
from pydantic import AfterValidator
from pydantic_ai import Agent, FunctionToolset, ModelRetry, RunContext, Tool

from jalon.activities import ToolError, tool
from jalon.activities.tools.context import BadArguments
from jalon.core import JalonError
from jalon.starter.testing import tool_context
from jalon.worker import JalonPlugin


def even(number):
    assert number % 2 == 0, "it must be even"
    return number


def booking(refusal):
    def book(day: date, seats: Annotated[int, AfterValidator(even)] = 2) -> dict:
        """Book a table."""
        if seats > 10:
            raise refusal("we are full")
        return {"month": day.month, "seats": seats}

    return book


def of_langchain():
    return langchain_tool(booking(ToolException)).model_copy(update={"handle_tool_error": True})


@pytest.fixture
def toolbox(tmp_path):
    return lambda *tools, **more: JalonPlugin(tools=tools, home=tmp_path, **more).toolbox


@pytest.mark.parametrize(
    "make",
    [
        lambda: Tool(booking(ModelRetry)),
        lambda: FunctionToolset([booking(ModelRetry)]),
        lambda: Agent(tools=[booking(ModelRetry)]),
        of_langchain,
    ],
)
async def test_a_tool_keeps_its_schema_its_validation_and_its_refusals(toolbox, make):
    book = await toolbox(make()).get("book")
    assert (book.spec.description, book.spec.writes, book.spec.confirm) == ("Book a table.", True, False)
    bound = book.bind({"day": "2030-05-01"})
    assert bound.args == {"day": "2030-05-01", "seats": 2}
    assert await bound.call(tool_context()) == {"month": 5, "seats": 2}
    with pytest.raises(BadArguments, match="it must be even"):
        book.bind({"day": "2030-05-01", "seats": 3})
    with pytest.raises(ToolError, match="we are full"):
        await book.bind({"day": "2030-05-01", "seats": 12}).call(tool_context())


async def test_its_options_come_from_the_framework_and_the_configuration(toolbox):
    spec = (await toolbox(Tool(booking(ModelRetry), requires_approval=True, timeout=5)).get("book")).spec
    assert (spec.confirm, spec.timeout) == (True, timedelta(seconds=5))
    assert (await toolbox(of_langchain(), tool_options={"book": {"read_only": True}}).get("book")).spec.read_only
    with pytest.raises(JalonError, match=r'"bok" is no pydantic-ai .*did you mean "book"'):
        toolbox(of_langchain(), tool_options={"bok": {"confirm": True}})


def with_run_context(ctx: RunContext[int], text: str) -> str:
    """Needs an agent's run."""


def with_injected(text: str, user: Annotated[str, InjectedToolArg]) -> str:
    """Needs a graph."""


def with_call_id(call: Annotated[str, InjectedToolCallId]) -> str:
    """Needs a graph."""


def with_runtime(text: str, runtime: ToolRuntime) -> str:
    """Needs a graph."""


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: Tool(with_run_context), 'tool "with_run_context": it takes pydantic-ai\'s RunContext'),
        (lambda: tool(with_run_context), 'tool "with_run_context": it takes pydantic-ai\'s RunContext'),
        (lambda: Tool(booking(ModelRetry), prepare=lambda ctx, tool: None), "would be skipped"),
        (lambda: FunctionToolset().filtered(lambda ctx, tool: False), "only an agent's run can list"),
        (lambda: langchain_tool(with_injected), 'only a graph can inject "user"'),
        (lambda: langchain_tool(with_call_id), 'only a graph can inject "call"'),
        (lambda: langchain_tool(with_runtime), 'only a graph can inject "runtime"'),
    ],
)
def test_a_tool_that_needs_its_framework_around_it_is_refused(toolbox, make, words):
    with pytest.raises(JalonError, match=words):
        toolbox(make())


MODULE = '''
from langchain_core.tools import tool as langchain_tool
from pydantic_ai import Agent, Tool
from jalon.activities import tool

def make(name):
    def function() -> None:
        """Nothing."""
    function.__name__ = name
    return function

first, wrapped = langchain_tool(make("first")), langchain_tool(make("wrapped"))
listed = [Tool(make("second")), first]
wrapper = tool(make("wrapped"), read_only=True)
named, inner = Agent(tools=[make("third")]), Agent(tools=[make("private")])
'''


async def test_a_module_offers_its_tools_and_an_agent_only_when_named(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "brought.py").write_text(MODULE)
    (tmp_path / "jalon.yaml").write_text(
        "tools: [brought.py, 'brought.py:named']\ntool_options: {third: {read_only: true}}"
    )
    granted = await JalonPlugin.from_config(tmp_path).toolbox.granted(None)
    assert {name: spec.writes for name, spec in granted.items()} == {
        "wrapped": False,
        "first": True,
        "second": True,
        "third": False,
    }
