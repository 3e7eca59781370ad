import shutil

from benchmarks.quality import bfcl, modes, nestful
from jalon.starter.testing import ScriptedModel


def test_the_development_sample_never_meets_the_scored_one():
    scored, development = (bfcl.sample(range(101), 500, development=flag) for flag in (False, True))
    assert sorted(scored + development) == list(range(101))


def test_calls_match_accepted_answers_one_for_one_in_any_order():
    accepted = [{"f": {"city": ["Paris", "New York"], "days": [1, ""]}}, {"f": {"city": ["Paris"]}}]
    assert bfcl.match([("f", {"city": "paris"}), ("f", {"city": "New York", "days": 1})], accepted)
    assert not bfcl.match([("f", {"city": "Paris"})], accepted)
    assert not bfcl.match([("f", {"city": "New York"})] * 2, accepted)
    assert not bfcl.match([("f", {"city": "Paris"}), ("f", {"city": "Paris", "days": 2})], accepted)


def test_a_gold_plan_with_an_undeclared_output_field_is_refused():
    spec = {"name": "f", "output_parameters": {"Ask Price": {"type": "String"}}}

    def plan(field):
        result = {"name": "var_result", "arguments": {"price": f"$var1.{field}$"}}
        return [{"name": "f", "arguments": {}, "label": "var1"}, result]

    tools = {"f": nestful.tool_of(spec)}
    assert not nestful.problems_of(plan("Ask Price"), tools)
    assert "Bid Price" in nestful.problems_of(plan("Bid Price"), tools)[0].message
    assert nestful.known_faults(plan("Bid Price"), {"f": spec}) == {"Bid Price"}


async def test_a_shop_run_is_judged_by_what_it_wrote_and_the_second_comes_from_the_cache(rehearse, tmp_path):
    def telling(to):
        return {"steps": [{"tool": "send_message", "args": {"to": to, "text": "Hello"}}]}

    shop = shutil.copytree(modes.SHOP, tmp_path / "shop", ignore=shutil.ignore_patterns(".*", "shop.db*"))
    jalon = await rehearse(shop, model=ScriptedModel(telling("tom@example.com"), telling("tom@example.com")))
    tom, mei = (modes.Case(f"Greet {name}.", writes=(f"{name}@example.com",)) for name in ("tom", "mei"))
    trials = [
        await modes.attempt(jalon, shop / "shop.db", case, mode, "schema")
        for case, mode in ((tom, "planned"), (tom, "cached"), (mei, "planned"))
    ]
    assert [(trial.right, len(trial.report.model_calls)) for trial in trials] == [(True, 1), (True, 0), (False, 1)]
