"""Requests through the providers' own SDKs, to a server on loopback."""

import json
import os
import threading
from http.server import HTTPServer

import pytest
from temporalio.exceptions import ApplicationError

from jalon.activities.models.critic import judge
from jalon.activities.models.direct import ProposedCall, take_turn
from jalon.activities.models.gateway import OUTPUT_CAP, REASONING_CAP, Models, RejectedReply
from jalon.activities.models.planner import draft_plan
from jalon.activities.models.prompt_context import StepView
from jalon.activities.models.steps import answer_step, extract_arguments
from jalon.activities.specialists.model_calls import choose
from jalon.core.base.tools import ToolSpec
from jalon.core.config.settings import Agent
from jalon.core.plans.validation import ValidationContext
from jalon.core.schemas.output_schemas import record
from jalon.core.specialists.profiles import Profile
from tests.activities.models import hosted
from tests.activities.models.hosted import Call, completion
from tests.activities.models.scripted import TEXT, briefing

RESPONSES, CHAT = "openai:gpt-6.2-sol", "openai-chat:gpt-5.6-sol"
CLAUDE, GEMINI = "anthropic:claude-sonnet-5-5", "google:gemini-3-pro-preview"
HOSTED = [RESPONSES, CHAT, CLAUDE, GEMINI]
KEY = "sk-test-0123456789"
TREE = record({"name": TEXT}, {"children": {"type": "array", "items": {"$ref": "#/$defs/tree"}}})
ODD = record(
    {"any": {}, "list": {"type": "array"}, "open": {"type": "object"}},
    {"labels": {"type": "object", "additionalProperties": TEXT}, "tree": {"$ref": "#/$defs/tree"}},
) | {"$defs": {"tree": TREE}}
ODD_ARGS = {"any": 1, "list": ["a"], "open": {"k": 1}, "labels": {"a": "b"}, "tree": {"name": "root"}}
EITHER = {"type": "object", "anyOf": [{"properties": {name: TEXT}, "required": [name]} for name in ("id", "email")]}


def tools(count):
    shapes = {"odd": ODD, "either": EITHER, "untyped": record({"any": {}})}
    shapes |= {f"tool{n}": record({"id": TEXT}, {"note": TEXT}) for n in range(count - len(shapes))}
    return {name: ToolSpec(name=name, read_only=True, parameters=shape) for name, shape in shapes.items()}


@pytest.fixture
def server(monkeypatch):
    with HTTPServer(("127.0.0.1", 0), hosted.Provider) as server:
        server.bodies, server.reply, server.url = [], "Done", f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
            monkeypatch.delenv(name)
        for name in ("OPENAI", "ANTHROPIC", "GOOGLE_GEMINI", "OLLAMA"):
            monkeypatch.setenv(f"{name}_BASE_URL", server.url)
        for name in ("OPENAI", "ANTHROPIC", "GOOGLE"):
            monkeypatch.setenv(f"{name}_API_KEY", KEY)
        yield server
        server.shutdown()


@pytest.fixture
def connect(server):
    async def connect(model, role="step", **options):
        models = Models(model, **options)
        assert "127.0.0.1" in (await models.load(model)).base_url
        return models.line(role)

    return connect


async def failure(request):
    with pytest.raises(ApplicationError) as raised:
        await request
    assert KEY not in raised.value.message
    return raised.value


@pytest.mark.parametrize("count", [4, 30, 150])
@pytest.mark.parametrize("model", HOSTED)
async def test_the_roles_that_see_the_tools_work(server, connect, model, count):
    client, told = await connect(model), briefing(tools=tools(count))
    server.reply = {"possible": True, "steps": [{"id": "s1", "tool": "odd", "args": ODD_ARGS}], "continue": False}
    assert (await draft_plan(client, told, ValidationContext(told.tools))).value.steps[0].args == ODD_ARGS

    server.reply = {"calls": [{"tool": "odd", "args": ODD_ARGS}]}
    by_schema = briefing(tools=told.tools, agent=Agent(tool_calling="schema"))
    assert (await take_turn(client, by_schema, [], [], [])).value.calls == (ProposedCall("odd", ODD_ARGS),)

    server.reply, sent = Call("odd", ODD_ARGS), len(server.bodies)
    if count > 128 and model in (RESPONSES, CHAT):
        error = await failure(take_turn(client, told, [], [], []))
        assert "at most 128 tools" in error.message and error.non_retryable
        assert len(server.bodies) == sent
    else:
        assert (await take_turn(client, told, [], [], [])).value.calls == (ProposedCall("odd", ODD_ARGS),)
        assert '"email"' in json.dumps(server.bodies[-1]["tools"])


@pytest.mark.parametrize("model", HOSTED)
async def test_the_other_roles_work(server, connect, model):
    client = await connect(model)
    assert (await answer_step(client, briefing(), "Say so", {}, None)).value == "Done"
    server.reply = ODD_ARGS
    assert (await answer_step(client, briefing(), "Fill it", {}, ODD)).value == ODD_ARGS
    assert (await extract_arguments(client, briefing(), tools(4)["odd"], "", {}, {})).value == ODD_ARGS
    server.reply = {"corrections": []}
    assert (await judge(client, briefing(), "Done")).value == ()
    server.reply = {"specialists": ["stock"]}
    assert (await choose(client, "?", None, [Profile(name="stock", domain="shop")])).value == ["stock"]


@pytest.mark.parametrize("model", HOSTED)
async def test_an_open_object_is_never_narrowed_to_an_empty_one(server, connect, model):
    server.reply = {"open": {"k": 1}}
    await (await connect(model)).structured("", "Hi", record({"open": {"type": "object"}}))
    assert len(server.bodies) == 1 and '"additionalProperties": true' in json.dumps(server.bodies[0])


@pytest.mark.parametrize("model", HOSTED)
async def test_reasoning_goes_back_as_it_came(server, connect, model):
    client, parts = await connect(model), []
    for server.reply in (Call("refund", {"id": "7"}), Call("refund", {"id": "8"}), "Done"):
        turn = (await take_turn(client, briefing(), parts, [StepView("c", output="ok")], [])).value
        parts.append(json.loads(json.dumps(turn.transcript)))
    assert turn.answer == "Done"
    assert json.dumps(server.bodies[-1]).count(hosted.SIGNATURE) == 2


@pytest.mark.parametrize("model", HOSTED)
async def test_cached_and_reasoning_tokens_and_the_cost_are_recorded(server, connect, model):
    usage = (await (await connect(model)).text("Be brief", "Hi")).usage
    assert (usage.input_tokens, usage.cache_read_tokens, usage.output_tokens) == (1000, 600, 200)
    assert usage.reasoning_tokens == (0 if model == CLAUDE else 150)
    assert 0 < usage.cost < 0.1
    assert str(REASONING_CAP) in json.dumps(server.bodies[0])


async def test_claude_is_asked_to_cache_unless_the_settings_say_no(server, connect):
    for settings in ({}, {"cache": False}):
        await (await connect(CLAUDE, settings=settings)).text("Be brief", "Hi")
    assert ["cache_control" in json.dumps(body) for body in server.bodies] == [True, False]


async def test_a_roles_settings_win_over_those_of_all(server, connect):
    settings = {"max_tokens": 500, "temperature": 0.5, "critic": {"max_tokens": 90}}
    for role in ("planner", "critic"):
        await (await connect("ollama:m", role, settings=settings)).text("", "Hi")
    assert [(body["max_tokens"], body["temperature"]) for body in server.bodies] == [(500, 0.5), (90, 0.5)]
    error = await failure((await connect("ollama:m", settings={"temprature": 0})).text("", "Hi"))
    assert 'did you mean "temperature"' in error.message


async def test_a_reply_spent_on_reasoning_gets_more_room_on_a_compatible_server(server, connect):
    spent = completion({"content": "", "reasoning_content": "Hm, hm"})
    spent["choices"][0]["finish_reason"] = "length"
    server.reply, client = lambda _: (200, spent), await connect("openai-chat:m")
    first = await client.text("", "Hi")
    await client.text("", "Hi", [RejectedReply(first.text, first.faults)])
    assert [body["max_tokens"] for body in server.bodies] == [OUTPUT_CAP, REASONING_CAP]


async def test_a_model_that_always_reasons_is_pointed_away_from_chat_completions(server, connect):
    error = await failure(take_turn(await connect("openai-chat:gpt-6.2-sol"), briefing(), [], [], []))
    assert '"openai:gpt-6.2-sol"' in error.message and not server.bodies


async def test_ollama_is_held_to_the_schema(server, connect):
    server.reply = ODD_ARGS
    await (await connect("ollama:m")).structured("", "Hi", ODD)
    assert server.bodies[0]["response_format"]["json_schema"]["schema"]["required"] == ["any", "list", "open"]


async def test_a_server_without_json_schemas_gets_an_output_tool(server, connect):
    def reply(body):
        if "response_format" in body:
            return 400, {"error": {"message": "this server has no json_schema format"}}
        return 200, hosted.chat(body, {"id": "7"})

    server.reply = reply
    assert (await (await connect("openai-chat:m")).structured("", "Hi", record({"id": TEXT}))).value == {"id": "7"}
    assert "tools" in server.bodies[1]


@pytest.mark.parametrize("before", ["", "<think>Hm.</think>\n"])
@pytest.mark.parametrize("text", ["a <think>b</think> c", "a <think> b", "<think></think>, </think> or <think>"])
async def test_thinking_tags_inside_a_reply_are_data(server, connect, before, text):
    server.reply = before + json.dumps({"text": text})
    assert (await (await connect("ollama:m")).structured("", "Hi", record({"text": TEXT}))).value == {"text": text}


@pytest.mark.parametrize("model", ["ollama:m", "openai-chat:m"])
async def test_a_reply_needs_no_ids_and_no_counts(server, connect, model):
    message = {"role": "assistant", "tool_calls": [{"function": {"name": "refund", "arguments": "{}"}}]}
    server.reply = lambda _: (200, {"choices": [{"message": message}], "usage": {"prompt_tokens": 9}})
    reply = await take_turn(await connect(model), briefing(), [], [], [])
    assert reply.value.calls == (ProposedCall("refund", {}),)
    assert reply.usage.input_tokens == 9 and reply.usage.output_tokens


async def test_a_reply_that_cannot_be_read_fails_at_once_with_the_cause(server, connect):
    server.reply = lambda _: (200, completion({"role": "robot"}))
    error = await failure((await connect("ollama:m")).text("", "Hi"))
    assert error.non_retryable
    assert "cannot be read: choices.0.message.role" in error.message and "pydantic" not in error.message


async def test_a_refusal_keeps_its_words(server, connect):
    server.reply = lambda _: (200, completion({"refusal": "I will not."}))
    reply = await (await connect(CHAT)).text("", "Hi")
    assert reply.refused and reply.faults[0].endswith("declined: I will not.")


@pytest.mark.parametrize("model", HOSTED)
async def test_a_403_keeps_the_providers_words(server, connect, model):
    server.reply = lambda _: (403, {"error": {"code": 403, "message": f"{KEY} is not served in your region"}})
    error = await failure((await connect(model)).text("", "Hi"))
    assert error.non_retryable and "not served in your region" in error.message
    assert "PROXY" not in error.message


@pytest.mark.parametrize(("model", "flaw"), [(CHAT, "\r"), (CHAT, "…"), (CLAUDE, "\r"), (CLAUDE, "…")])
async def test_a_malformed_key_is_named_at_once(server, connect, monkeypatch, model, flaw):
    variable = "OPENAI_API_KEY" if model == CHAT else "ANTHROPIC_API_KEY"
    monkeypatch.setenv(variable, KEY + flaw)
    server.reply = lambda _: (401, {"error": {"message": "bad key"}})
    error = await failure((await connect(model)).text("", "Hi"))
    assert error.non_retryable and "malformed" in error.message and variable in error.message


async def test_an_error_names_the_proxy_and_a_local_ollama_goes_round_it(server, connect, monkeypatch):
    with HTTPServer(("127.0.0.1", 0), hosted.Provider) as proxy:
        proxy.bodies, proxy.reply = [], lambda _: (403, {"error": "blocked"})
        threading.Thread(target=proxy.serve_forever, args=(0.01,)).start()
        monkeypatch.setenv("HTTP_PROXY", f"http://me:{KEY}@127.0.0.1:{proxy.server_port}")
        try:
            error = await failure((await connect(CHAT)).text("", "Hi"))
            assert f"HTTP_PROXY names the proxy 127.0.0.1:{proxy.server_port}" in error.message
            assert (await (await connect("ollama:m")).text("", "Hi")).value == "Done"
            monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{proxy.server_port}")
            monkeypatch.setenv("NO_PROXY", "127.0.0.1")
            assert (await (await connect(CHAT)).text("", "Hi")).value == "Done"
        finally:
            proxy.shutdown()
    assert len(proxy.bodies) == 1


async def test_a_password_in_the_address_is_not_stored(server, connect, monkeypatch):
    monkeypatch.setenv("OLLAMA_BASE_URL", server.url.replace("//", f"//me:{KEY}@"))
    turn = (await take_turn(await connect("ollama:m"), briefing(), [], [], [])).value
    assert turn.answer == "Done" and KEY not in json.dumps(turn.transcript)
