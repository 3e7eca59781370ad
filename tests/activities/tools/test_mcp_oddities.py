"""MCP servers as they are found in the wild."""

import json
import sys
from pathlib import Path

import pytest

from jalon.activities.tools.mcp.wire import _Lines
from jalon.activities.tools.tool import BadArguments, ToolContext, ToolError
from jalon.activities.tools.toolbox import Toolbox
from jalon.core.config.configuration import McpServer
from tests.support.processes import eventually

SCRIPT = str(Path(__file__).parents[2] / "support/bare_mcp_server.py")


@pytest.fixture
async def serve(tmp_path):
    boxes = []

    def start(pages, results=None, then=None, **settings):
        spec = tmp_path / "spec.json"
        spec.write_text(json.dumps({"pages": pages, "results": results} | ({"then": then} if then else {})))
        boxes.append(Toolbox([], mcp={"s": McpServer(command=sys.executable, args=[SCRIPT, str(spec)], **settings)}))
        return boxes[-1]

    yield start
    for box in boxes:
        await box.close()


def page(*names, **more):
    return {"tools": [{"name": name, "inputSchema": {"type": "object"}} for name in names], **more}


def text(words):
    return {"type": "text", "text": words}


async def call(box, name, **args):
    return await (await box.get(f"s.{name}")).bind(args).call(ToolContext())


async def test_an_odd_tool_costs_no_other_and_an_odd_schema_does_not_cost_its_tool(serve, caplog):
    fields = {
        "letters": {"type": "string", "pattern": r"^\p{L}+$"},
        "named_group": {"pattern": r"^(?<y>\w)\k<y>$"},
        "broken_pattern": {"pattern": "("},
        "draft_3": {"type": "string", "required": True},
        "draft_4": {"minimum": 0, "exclusiveMinimum": True},
        "tuple": {"items": [{"type": "string"}]},
        "no_such_type": {"type": "any"},
        "dangling": {"$ref": "#/components/Thing"},
        "bare": "string",
        "anything": True,
    }
    kept = {name: {"inputSchema": {"type": "object", "properties": {"x": field}}} for name, field in fields.items()} | {
        "untyped": {"inputSchema": {"properties": {"x": {}}}},
        "schemaless": {"description": 7, "annotations": {"readOnlyHint": "perhaps"}, "icons": 1},
        "nulls": {"inputSchema": {"type": "object", "properties": None, "required": None}},
        "unlisted": {"inputSchema": {"type": "object", "properties": {}, "required": ["x"]}},
        "list_out": {"inputSchema": {"type": "object"}, "outputSchema": {"type": "array"}},
        "odd_out": {"inputSchema": {"type": "object"}, "outputSchema": {"type": "object", "properties": {"a": True}}},
    }
    lost = [{"name": "text", "inputSchema": {"type": "string"}}, {"inputSchema": {}}, "what"]
    box = serve({"first": {"tools": [*lost, *({"name": n} | t for n, t in kept.items())]}}, read_only=["text"])

    assert list(await box.specs()) == [f"s.{name}" for name in kept]
    assert "left out the tool 'text'" in caplog.text
    for name in kept:
        assert (await box.get(f"s.{name}")).bind({"x": "éé"}).args == {"x": "éé"}
    for name, wrong in (("letters", "7"), ("named_group", "ab"), ("draft_4", -1)):
        with pytest.raises(BadArguments):
            (await box.get(f"s.{name}")).bind({"x": wrong})


async def test_nothing_of_a_result_is_lost(serve):
    results = {
        "cut": {"content": [text("a 😀, a half \ud83d, a backslash \\ud83d")]},
        "beside": {"content": [text("The page."), text('{"words": 2}')], "structuredContent": {"words": 2}},
        "wrapped": {"content": [text("a"), text("2")], "structuredContent": {"result": ["a", 2]}},
        "late": {"content": [text("MCP error -32602: Output validation error: no id")], "isError": True},
    }
    box = serve({"first": page(*results)}, results)
    assert await call(box, "cut") == "a 😀, a half \ufffd, a backslash \\ud83d"
    assert await call(box, "beside") == {"words": 2, "mcp_text": "The page."}
    assert await call(box, "wrapped") == {"result": ["a", 2]}
    with pytest.raises(Exception, match="no id") as raised:
        await call(box, "late")
    assert not isinstance(raised.value, ToolError)


def test_a_character_is_whole_wherever_the_chunks_are_cut():
    sent = json.dumps("😀\ud83d").encode() + b"\n"
    for cut in range(len(sent)):
        lines = _Lines()
        assert json.loads(lines.feed(sent[:cut]) + lines.feed(sent[cut:])) == "😀\ufffd"


@pytest.mark.parametrize(
    ("then", "names"), [({"": page("b")}, ["s.a", "s.b"]), ({"": page("a", nextCursor="")}, ["s.a"]), ({}, ["s.a"])]
)
async def test_an_empty_cursor_is_followed(serve, then, names):
    assert list(await serve({"first": page("a", nextCursor="")} | then).specs()) == names


async def test_a_changed_list_is_read_again(serve):
    box = serve({"first": page("a")}, {"a": {"content": []}}, then={"first": page("b")}, read_only=["a"])
    await call(box, "a")
    await eventually(lambda: box.get("s.b"))
    assert list(await box.specs()) == ["s.b"]
