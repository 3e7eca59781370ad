"""Scoring specialists against a question, with no language model.

A score has two parts. Kernel ridge regression over everything that the specialists declare says how much the
question resembles one's examples more than the others'. Each declared phrase that the question holds then adds to it.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias

import numpy as np

from ..base.data import clip
from ..base.errors import JalonError
from ..base.limits import MAX_EXAMPLES
from .profiles import Profile
from .selection import Candidate, RouterName, Selection
from .similarity import FILLER, Lexicon, Vector, stem, terms

Embed: TypeAlias = Callable[[str], Vector]
"""Gives a text's meaning as a unit vector."""

_WEIGHTS = {"keyword": 0.5, "entity": 0.5, "screen": 0.4, "intent": 0.4, "domain": 0.3}
"""What a match adds. Each further one of a kind adds half as much as the last."""
_FADING = {"keyword": 10, "intent": 10, "domain": 3}
"""The number of examples that halves a weight: the more a specialist has, the better they tell what a word means."""
_SUFFICIENT = {"keyword", "entity", "screen"}
"""One of these makes a specialist relevant, whatever else the question says."""
_FLOORS = {"lexical": (0.09, 0.13), "embeddings": (0.19, 0.385)}
"""The least relevant score, among 10 examples and among 1,000: the more there are, the more come near by chance."""
_RIDGE = 0.1


class Router:
    def __init__(self, profiles: Sequence[Profile], embed: Embed | None = None) -> None:
        declared = [(text, owner) for owner, profile in enumerate(profiles) for text in _declared(profile)]
        if (size := len(declared)) > MAX_EXAMPLES:
            raise JalonError(f"the specialists have {size:,} examples, intents and keywords: keep {MAX_EXAMPLES:,}")
        self._profiles = profiles
        self._embed = embed
        self._name: RouterName = "embeddings" if embed else "lexical"
        self._floor = round(float(np.interp(math.log10(size), (1, 3), _FLOORS[self._name])), 4)
        self._phrases = [list(_phrases(profile)) for profile in profiles]
        self._texts = [text for text, _ in declared]
        self._lexicon = Lexicon(self._texts)
        meanings = [self._meaning(text) for text in self._texts]
        self._meanings = np.array(meanings)
        owners = np.array([owner for _, owner in declared])
        self._rows = [np.flatnonzero(owners == owner) for owner in range(len(profiles))]
        kernel = np.array([self._kernel(*each)[0] for each in zip(self._texts, meanings, strict=True)])
        self._fit = np.linalg.solve(kernel + _RIDGE * np.eye(size), np.eye(len(profiles))[owners])

    def route(self, question: str, screen: str | None = None, max_agents: int = 3) -> Selection:
        kernel, nearness = self._kernel(question, self._meaning(question))
        fits, stems = kernel @ self._fit, [stem(word) for word in terms(question)]
        scored: list[tuple[float, str, list[str]]] = []
        for owner, (profile, rows) in enumerate(zip(self._profiles, self._rows, strict=True)):
            nearest = int(rows[nearness[rows].argmax()])
            resemblance = max(0.0, float(fits[owner] + (nearness[nearest] / 2 if self._embed else 0)))
            matches = list(self._matches(owner, question, stems, screen))
            reasons = [f'{kind} "{clip(matched, 80)}"' for kind, matched in matches]
            if resemblance >= self._floor / 2:
                reasons.append(f'resembles "{clip(self._texts[nearest], 80)}"')
            scored.append((self._score(profile, resemblance, [kind for kind, _ in matches]), profile.name, reasons))
        scored.sort(key=lambda each: (-each[0], each[1]))
        candidates = tuple(
            Candidate(name=name, score=score, reasons=tuple(reasons), taken=rank < max_agents and score >= self._floor)
            for rank, (score, name, reasons) in enumerate(scored)
        )
        selected = tuple(candidate.name for candidate in candidates if candidate.taken)
        return Selection(question=question, selected=selected, candidates=candidates, router=self._name)

    def _score(self, profile: Profile, resemblance: float, kinds: list[str]) -> float:
        score = resemblance
        for position, kind in enumerate(kinds):
            faded = _WEIGHTS[kind] / (1 + len(profile.examples) / _FADING.get(kind, math.inf))
            score += faded / 2 ** kinds[:position].count(kind)
        return round(max(score, self._floor) if _SUFFICIENT.intersection(kinds) else score, 4)

    def _meaning(self, text: str) -> Vector | None:
        return self._embed(text.replace("_", " ")) if self._embed else None

    def _kernel(self, text: str, meaning: Vector | None) -> tuple[Vector, Vector]:
        """The kernel between a text and each example, and their plain likeness. The powers favour close examples."""
        wording = self._lexicon.likeness(text)
        kernel = (wording + wording**2) / 2
        if meaning is None:
            return kernel, wording
        cosines: Vector = np.maximum(self._meanings @ meaning, 0)
        return 0.35 * kernel + 0.65 * cosines**2.5, cosines

    def _matches(self, owner: int, question: str, stems: list[str], screen: str | None) -> Iterator[tuple[str, str]]:
        profile, line, present = self._profiles[owner], f" {' '.join(stems)} ", set(stems)
        for kind, phrase, wanted in self._phrases[owner]:
            if present.issuperset(wanted) and (kind == "intent" or f" {' '.join(wanted)} " in line):
                yield kind, phrase
        yield from (("entity", entity) for entity in profile.entities_in(question)[:3])
        yield from (("screen", each) for each in profile.screens if screen and terms(each) == terms(screen))


def _declared(profile: Profile) -> list[str]:
    return list(dict.fromkeys([profile.domain, *profile.intents, *profile.keywords, *profile.examples]))


def _phrases(profile: Profile) -> Iterator[tuple[str, str, list[str]]]:
    """A keyword or a domain matches as a phrase. An intent matches if its telling words are there, in any order."""
    for kind, phrases in (("domain", [profile.domain]), ("intent", profile.intents), ("keyword", profile.keywords)):
        for phrase in phrases:
            said = terms(phrase)
            telling = [word for word in said if kind != "intent" or word not in FILLER]
            yield kind, phrase, [stem(word) for word in telling or said]
