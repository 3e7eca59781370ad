"""What a run's model calls cost, and the settings that reach them."""

from pydantic_ai.messages import ModelResponse
from pydantic_ai.usage import RequestUsage

from jalon.starter.testing import ScriptedModel, play


def echoing(value):
    response = ScriptedModel.calling(("echo", {"value": value}))
    response.usage = RequestUsage(input_tokens=500, output_tokens=100)
    return response


async def test_a_run_stops_before_it_passes_its_cost(rehearse):
    model = ScriptedModel(*map(echoing, "abcde"))
    jalon = await rehearse(model=model, prices={model.model_id: {"input": 0, "output": 1.25}})
    report = await play(await jalon.start("Echo", planning="never", budget={"cost": 0.00026}))
    assert (report.status, report.exhausted) == ("exhausted", "cost")
    assert [usage.cost for usage in report.model_calls] == [0.000125] * 2
    assert (report.budget["cost"].used, report.budget["cost"].limit) == (0.00025, 0.00026)


async def test_a_limit_on_cost_with_no_price_fails_before_any_request(rehearse):
    model = ScriptedModel("Hello")
    report = await play(await (await rehearse(model=model)).start("Greet", planning="never", budget={"cost": 1}))
    assert (report.status, model.prompts) == ("failed", []) and "no known price" in report.reason


async def test_a_refusal_is_charged_and_not_sent_back(rehearse):
    model = ScriptedModel(
        ModelResponse([], finish_reason="content_filter", provider_details={"refusal": "I will not."})
    )
    report = await play(await (await rehearse(model=model)).start("Greet", planning="never"))
    assert (report.status, len(report.model_calls)) == ("failed", 1) and "I will not." in report.reason


async def test_a_prompt_holds_as_much_output_as_is_set(rehearse):
    model = ScriptedModel(echoing("a" * 30_000), echoing("b"), "Done")
    await play(await (await rehearse(model=model, output_characters=40_000)).start("Echo", planning="never"))
    assert "a" * 30_000 in model.prompts[-1]
