import json
import re

import pytest
from pydantic_ai.messages import ModelResponse, ToolCallPart

from jalon.activities.models.direct import ProposedCall, load_transcript, take_turn
from jalon.activities.models.excerpts import PROMPT_CHARACTERS
from jalon.activities.models.prompt_context import StepView
from jalon.core.base.tools import ToolSpec
from jalon.core.base.values import Value
from jalon.core.config.settings import Agent
from tests.activities.models.scripted import Scripted, briefing

STORED = {
    "version": 1,
    "messages": [
        {"role": "user", "text": "Request:\nRefund order 7", "calls": []},
        {"role": "model", "text": "", "calls": [{"id": "call00000", "tool": "shop.order", "args": {"id": "7"}}]},
    ],
}


def calling(*calls):
    return ModelResponse([ToolCallPart(name, args) for name, args in calls])


async def test_a_stored_transcript_goes_on_with_results_and_new_words():
    model = Scripted("It was 12.")
    results = [StepView("c1", "shop.order", output={"total": 12})]
    turn = (await take_turn(model.line(), briefing(), [STORED], results, ["Hurry"])).value
    assert (turn.calls, turn.answer) == ((), "It was 12.")
    call, result, words = model.parts[-3:]
    assert (result.tool_call_id, result.tool_name) == (call.tool_call_id, call.tool_name)
    assert (result.content, words.content) == ('{"total":12}', "Hurry")
    assert [message["text"] for message in turn.transcript["messages"]] == ['{"total":12}', "Hurry", "It was 12."]


async def test_a_conversation_is_read_from_the_last_whole_transcript_on():
    added = (await take_turn(Scripted("It was 12.").line(), briefing(), [STORED], [], [])).value.transcript
    older = {"version": 1, "messages": STORED["messages"][:1]}

    async def load_all(values):
        return {name: value.data for name, value in values.items()}

    assert await load_transcript([Value.of(part) for part in (older, STORED, added)], load_all) == [STORED, added]
    assert await load_transcript([Value.of(older), Value.of(STORED)], load_all) == [STORED]


async def test_a_turn_stores_no_more_than_the_one_before_and_shows_the_newest_output_whole():
    model, parts = Scripted(*[calling(("refund", {})) for _ in range(12)]), []
    for n in range(12):
        output = f"{n:02}" * 7_500
        parts.append(
            (await take_turn(model.line(), briefing(), parts, [StepView("c", output=output)], [])).value.transcript
        )
    assert len(json.dumps(parts[-1])) < len(json.dumps(parts[1])) + 100
    assert output in model.prompt and "01" * 100 in model.prompt


@pytest.mark.parametrize(
    "reply",
    [
        '<tool_call>{"name": "refund", "arguments": {}}</tool_call>',
        'I will. <function=refund>{"id": "7"}</function>',
        '```json\n{"name": "refund", "parameters": {"id": "7"}}\n```',
        '[TOOL_CALLS][{"name": "refund", "arguments": {}}]',
    ],
)
async def test_a_call_written_as_text_is_no_answer(reply):
    assert "as text" in (await take_turn(Scripted(reply).line(), briefing(), [], [], [])).faults[0]


async def test_an_answer_may_be_json_and_a_tool_needs_a_name():
    model = Scripted({"name": "Ann", "total": 12}, calling(("", {})))
    assert (await take_turn(model.line(), briefing(), [], [], [])).value.answer
    assert 'unknown tool ""' in (await take_turn(model.line(), briefing(), [], [], [])).faults[0]


async def test_awkward_tool_names_are_mapped_there_and_back():
    names = ["a.b", "a_b", "a:b", "a/b", "1é", "x" * 100]
    told = briefing(tools={name: ToolSpec(name=name) for name in names}, inputs={"order": "A-991"})
    model = Scripted("Hello")
    await take_turn(model.line(), told, None, [], [])
    sent = [tool.name for tool in model.info.function_tools]
    assert all(re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]{0,63}", name) for name in sent)
    assert "A-991" in model.prompt
    turn = (await take_turn(Scripted(calling(*((name, {}) for name in sent))).line(), told, None, [], [])).value
    assert [call.tool for call in turn.calls] == names


async def test_a_wrong_call_is_returned_as_it_is():
    model = Scripted(calling(("nope", {}), ("refund", {"amount": "lots"})))
    turn = (await take_turn(model.line(), briefing(), None, [], [])).value
    assert turn.calls == (ProposedCall("nope", {}), ProposedCall("refund", {"amount": "lots"}))
    assert turn.answer is None


@pytest.mark.parametrize("reply", [" ", calling(("refund", '{"id": ')), calling(("refund", "[1]"))])
async def test_an_unreadable_turn_is_a_fault(reply):
    assert (await take_turn(Scripted(reply).line(), briefing(), None, [], [])).faults


async def test_schema_mode_needs_no_native_calls_and_keeps_the_same_transcript():
    told = briefing(agent=Agent(tool_calling="schema"))
    model = Scripted({"calls": [{"tool": "shop.order", "args": {"id": "7"}}]}, {"calls": [], "answer": "No such order"})
    first = (await take_turn(model.line(), told, None, [], [])).value
    assert first.transcript == STORED
    failed = StepView("c1", "shop.order", status="failed", error="not found")
    assert (await take_turn(model.line(), told, [first.transcript], [failed], [])).value.answer == "No such order"
    assert not model.info.function_tools
    assert {part.part_kind for part in model.parts} == {"system-prompt", "user-prompt", "text"}
    assert "failed: not found" in model.prompt


async def test_the_outputs_of_a_long_conversation_are_bounded_together():
    model, transcript = Scripted(*[calling(("refund", {})) for _ in range(10)]), []
    for _ in range(10):
        results = [StepView("c", output="x" * 100_000)] if transcript else []
        transcript.append((await take_turn(model.line(), briefing(), transcript, results, [])).value.transcript)
    assert PROMPT_CHARACTERS / 2 < len(model.prompt) < PROMPT_CHARACTERS + 1000


@pytest.mark.parametrize(("order", "answer"), [("7", "Done"), ("8", None)])
async def test_calls_beside_an_answer_run_unless_they_restate_the_last_ones(order, answer):
    model = Scripted({"calls": [{"tool": "shop.order", "args": {"id": order}}], "answer": "Done"})
    told = briefing(agent=Agent(tool_calling="schema"))
    turn = (await take_turn(model.line(), told, [STORED], [StepView("c1", output=12)], [])).value
    assert (turn.answer, bool(turn.calls)) == (answer, answer is None)
