"""The routers on CLINC150 (clinc/oos-eval, Larson et al. 2019, CC BY 3.0), with a specialist for each domain."""

import argparse
import json
import statistics
import time
from collections import defaultdict
from pathlib import Path

from jalon.core.base.data import JsonObject
from jalon.core.specialists.profiles import Profile
from jalon.core.specialists.routing import Router

EXAMPLES = 5
"""Of each intent."""


def load(folder: Path, split: str) -> tuple[list[Profile], list[tuple[str, str]], list[str]]:
    """The specialists, the questions with their domains, and the questions that are out of scope."""
    data, domains = (json.loads((folder / name).read_bytes()) for name in ("data.json", "domains.json"))
    training: defaultdict[str, list[str]] = defaultdict(list)
    for text, intent in data["train"]:
        training[intent].append(text)
    profiles = [
        Profile(name=name, domain=name, examples=tuple(text for each in intents for text in training[each][:EXAMPLES]))
        for name, intents in domains.items()
    ]
    domain_of = {intent: name for name, intents in domains.items() for intent in intents}
    unseen = [(text, intent) for intent, texts in training.items() for text in texts[EXAMPLES::4]]
    questions = [(text, domain_of[intent]) for text, intent in (unseen if split == "train" else data[split])]
    return profiles, questions, [text for text, _ in data[f"oos_{split}"]]


def score(router: Router, questions: list[tuple[str, str]], outside: list[str]) -> JsonObject:
    began = time.perf_counter()
    selections = [router.route(text) for text, _ in questions]
    seconds = time.perf_counter() - began
    pairs = list(zip(selections, (domain for _, domain in questions), strict=True))
    ranks = [[each.name for each in selection.candidates].index(domain) for selection, domain in pairs]
    strays = [router.route(text) for text in outside]
    floor_at_95 = sorted(selection.candidates[0].score for selection in selections)[len(selections) // 20]
    shares = {
        "top_1": [rank < 1 for rank in ranks],
        "top_3": [rank < 3 for rank in ranks],
        "right_one_called": [domain in selection.selected for selection, domain in pairs],
        "answered": [bool(selection.selected) for selection in selections],
        "out_of_scope_refused": [not stray.selected for stray in strays],
        "refused_at_95_answered": [stray.candidates[0].score < floor_at_95 for stray in strays],
    }
    return {name: round(100 * statistics.mean(hits), 1) for name, hits in shares.items()} | {
        "specialists_called": round(statistics.mean(len(selection.selected) for selection in selections), 2),
        "ms_a_question": round(1000 * seconds / len(questions), 2),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds data.json and domains.json")
    parser.add_argument("--router", choices=["lexical", "embeddings"], default="lexical")
    parser.add_argument("--split", default="val", help="val, test, or train: those not given as examples, one in four")
    arguments = parser.parse_args()
    profiles, questions, outside = load(arguments.folder, arguments.split)
    embed = None
    if arguments.router == "embeddings":
        from jalon.activities.specialists.embeddings import Embedder

        embed = Embedder()
    print(json.dumps(score(Router(profiles, embed), questions, outside), indent=2))


if __name__ == "__main__":
    main()
