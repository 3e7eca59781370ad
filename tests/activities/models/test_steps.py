from jalon.activities.models.steps import answer_step, extract_arguments
from jalon.core.schemas.output_schemas import record
from tests.activities.models.scripted import TOOLS, Scripted, briefing


async def test_a_step_is_answered_in_text_from_its_sources():
    model = Scripted(" Dear Ann\n")
    reply = await answer_step(model.line(), briefing(), "Write a note", {"order": {"name": "Ann"}}, None)
    assert reply.value == "Dear Ann"
    assert 'order: {"name":"Ann"}' in model.prompt


async def test_a_step_with_an_output_schema_is_held_to_it():
    line, output = Scripted({"late": True}, {"late": "maybe"}).line(), record({"late": {"type": "boolean"}})
    assert (await answer_step(line, briefing(), "Late?", {}, output)).value == {"late": True}
    assert (await answer_step(line, briefing(), "Late?", {}, output)).faults


async def test_extraction_keeps_valid_arguments_and_mends_the_others():
    model = Scripted({"id": "8", "amount": 5})
    given = {"id": "7", "amount": -1, "colour": "red"}
    reply = await extract_arguments(model.line(), briefing(), TOOLS["refund"], "Refund it", given, {})
    assert reply.value == {"id": "7", "amount": 5}
    assert list(model.info.model_request_parameters.output_object.json_schema["properties"]) == ["amount"]


async def test_extracted_arguments_are_checked_against_the_full_schema():
    reply = await extract_arguments(Scripted({"amount": -5}).line(), briefing(), TOOLS["refund"], "", {"id": "7"}, {})
    assert "at least 0" in reply.faults[0]
