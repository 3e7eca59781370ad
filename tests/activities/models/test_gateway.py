import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.fallback import FallbackModel
from temporalio.exceptions import ApplicationError

from jalon.activities.models.excerpts import excerpts
from jalon.activities.models.gateway import OUTPUT_CAP, Models, OutOfTokens, RejectedReply, excerpt
from jalon.activities.models.prompts import Prompts
from jalon.core.base.errors import JalonError
from jalon.core.schemas.output_schemas import record
from tests.activities.models.scripted import Scripted

CODE = record({"code": {"type": "string", "pattern": r"^\d+$"}})


def test_an_override_wins_over_the_role_and_the_role_over_the_default():
    models = Models("a:default", {"critic": "a:critic"})
    assert models.name("planner") == "a:default"
    assert models.name("critic") == "a:critic"
    assert models.name("critic", "a:other") == "a:other"
    assert Models().name("planner") is None
    with pytest.raises(ApplicationError, match="--model"):
        Models().line("planner")


async def test_the_name_of_a_model_object_leads_back_to_it():
    models = Models(Scripted("hello").model)
    assert (await models.line("step", override=models.name("step")).text("", "Hi")).value == "hello"


def test_the_model_library_is_imported_on_first_use_and_off_the_event_loop():
    program = """
import asyncio, sys, threading
from jalon.activities.models import critic, direct, gateway, planner, steps
models = gateway.Models("ollama:any")
line = models.line("planner")
assert not {"pydantic_ai", "openai"} & sys.modules.keys()
threads = set()
def watch(event, args):
    if event == "import" and args[0].startswith(("pydantic_ai", "openai")):
        threads.add(threading.current_thread())
sys.addaudithook(watch)
model = asyncio.run(models.load(line.model))
assert threads and threading.main_thread() not in threads
print(model.base_url)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, env={})
    assert done.stdout == "http://127.0.0.1:11434/v1/\n", done.stderr


@pytest.mark.parametrize(
    "reply",
    [
        '{"code": "12"}',
        'Here it is:\n```json\n{"code": "12"}\n```',
        {"code": 12},
        ModelResponse([ToolCallPart("reply", {"code": "12"})]),
    ],
)
async def test_a_structured_reply_is_read_in_any_of_its_forms(reply):
    answer = await Scripted(reply).line().structured("", "Code?", CODE)
    assert (answer.value, answer.faults) == ({"code": "12"}, ())


@pytest.mark.parametrize(
    ("reply", "fault"),
    [
        ("Sorry", "not JSON"),
        ('{"code": NaN}', "not JSON"),
        ('{"code": "\\ud800"}', "not JSON"),
        pytest.param("[" * 100_000, "not JSON", id="deep"),
        ({"code": "x"}, "pattern"),
        (ModelResponse([TextPart('{"code": "1"}')], finish_reason="length"), "cut off"),
    ],
)
async def test_a_bad_reply_has_faults_and_is_still_charged(reply, fault):
    answer = await Scripted(reply).line().structured("", "Code?", CODE)
    assert answer.value is None
    assert fault in answer.faults[0]
    assert answer.usage.input_tokens and answer.usage.output_tokens


async def test_a_model_is_not_shown_the_loop_that_was_cut_off():
    model = Scripted(ModelResponse([TextPart("and again, " * 500)], finish_reason="length"), "Once.")
    looped = await model.line().text("", "Say it.")
    await model.line().text("", "Say it.", [RejectedReply(looped.text, looped.faults)])
    assert "cut off" in model.prompt
    assert 0 < model.prompt.count("and again") < 12


async def test_native_output_gets_a_simplified_schema():
    model = Scripted({"code": "1"})
    await model.line().structured("", "Code?", CODE)
    assert model.info.model_request_parameters.output_object.json_schema["properties"] == {"code": {"type": "string"}}


async def test_a_model_without_native_output_gets_an_output_tool():
    model = Scripted({"code": "1"}, {"code": "2"}, profile={"supports_json_schema_output": False})
    await model.line().structured("", "Code?", CODE)
    assert [tool.name for tool in model.info.output_tools] == ["reply"]
    reply = await Models(FallbackModel(model.model)).line("step").structured("", "Code?", CODE)
    assert reply.value == {"code": "2"}


@pytest.mark.parametrize("reply", [{"value": [1]}, [1]])
async def test_a_schema_need_not_describe_an_object(reply):
    assert (await Scripted(reply).line().structured("", "List?", {"type": "array"})).value == [1]


async def test_earlier_attempts_go_back_as_conversation():
    model = Scripted("Paris")
    await model.line().text("Be brief", "Capital?", [RejectedReply("Lyon", ["wrong city"])])
    assert [message.kind for message in model.requests[0]] == ["request", "response", "request"]
    assert model.prompt.endswith(f"Lyon\n{Prompts().repair}\n- wrong city")


async def test_output_is_capped_to_what_the_prompt_leaves():
    model = Scripted("a", "b", "c")
    await model.line().text("", "Hi")
    assert model.info.model_settings["max_tokens"] == OUTPUT_CAP
    await model.line(tokens_left=500).text("", "word " * 200)
    assert 200 < model.info.model_settings["max_tokens"] <= 300
    with pytest.raises(OutOfTokens, match="200 tokens are left"):
        await model.line(tokens_left=200).text("", "word " * 200)
    assert len(model.requests) == 2


def test_a_cut_is_marked():
    assert excerpt({"a": 1}, 50) == '{"a":1}'
    assert excerpt("x" * 5000, 50).endswith("[cut: 5,000 characters in all]")


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 500), max_size=20), st.integers(0, 2000))
def test_excerpts_share_their_total_and_keep_short_values_whole(sizes, total):
    cut = excerpts(["x" * size for size in sizes], total)
    assert sum(map(len, cut)) <= total
    assert all(text == "x" * size for text, size in zip(cut, sizes, strict=True) if size * len(sizes) <= total)


async def test_a_prompt_is_overridden_by_name_and_its_braces_are_text():
    model = Scripted("ok")
    prompts = Prompts().overridden({"repair": 'Again, as {"a": {b}'})
    await Models(model.model, prompts=prompts).line("step").text("", "Hi", [RejectedReply("", ["empty"])])
    assert 'Again, as {"a": {b}' in model.prompt
    with pytest.raises(JalonError, match='did you mean "planner"'):
        Prompts().overridden({"planer": ""})
