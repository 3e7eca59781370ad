from jalon.activities.specialists.model_calls import choose, synthesize
from tests.activities.models.scripted import Scripted
from tests.support.panels import NOW, fact, harvest, saying


async def test_the_model_sees_disagreements_and_no_confidence():
    findings = harvest("a", fact(subject="x", value=1, confidence=0.987), fact(subject="x", value=2)).served(NOW)
    model = Scripted({"claims": [{"text": "One or two.", "findings": ["a#1", "a#2"]}]})
    assert (await synthesize(model.line(), "How many?", findings)).value.claims[0].findings == ("a#1", "a#2")
    assert "a#1 against a#2" in model.prompt
    assert "0.987" not in model.prompt


async def test_when_not_all_fit_anomalies_do_and_the_rest_are_counted():
    findings = harvest("a", *[fact("x" * 1900)] * 30, fact("On fire", kind="anomaly")).served(NOW)
    model = Scripted({"claims": [{"text": "Fire.", "findings": ["a#31"]}]})
    assert (await synthesize(model.line(), "?", findings)).value.unread == 31 - model.prompt.count('"kind"') > 0


async def test_a_router_model_may_name_only_specialists_that_exist():
    profiles, model = [saying("stock").profile], Scripted({"specialists": ["stock"]}, {"specialists": ["ghost"]})
    assert (await choose(model.line(), "?", None, profiles)).value == ["stock"]
    assert (await choose(model.line(), "?", None, profiles)).faults == ('there is no specialist "ghost"',)
