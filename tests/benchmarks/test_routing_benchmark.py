import json

from benchmarks.routing import load, score
from jalon.core.specialists.routing import Router


def test_misses_and_refusals_are_counted(tmp_path):
    train = [[f"{intent} {n}", intent] for intent in ("balance", "recipe") for n in range(7)]
    data = {"train": train, "val": [["my balance", "balance"], ["my balance", "recipe"]], "oos_val": [["zzz", "oos"]]}
    (tmp_path / "data.json").write_text(json.dumps(data))
    (tmp_path / "domains.json").write_text(json.dumps({"banking": ["balance"], "kitchen": ["recipe"]}))
    profiles, questions, outside = load(tmp_path, "val")
    assert [len(profile.examples) for profile in profiles] == [5, 5]
    scores = score(Router(profiles), questions, outside)
    assert [scores[name] for name in ("top_1", "top_3", "answered", "out_of_scope_refused")] == [50, 100, 100, 100]
