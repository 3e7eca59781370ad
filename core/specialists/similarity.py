"""How alike two short texts are, by their words alone."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache
from importlib import import_module
from itertools import pairwise
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..base.words import words

Vector: TypeAlias = NDArray[np.float64]
_Features: TypeAlias = dict[str, bool]
"""Each with whether it comes from filler words alone."""

FILLER = frozenset(
    """
    a about all am an and any anything are as at be been by can could d did do does for from get give had has have
    how i if in is it its know like ll m many me much my of on or our please re s show should some t tell that the
    their there these they this to us ve was we were what whats when where which who why will with would you your
    au aux avec ce ces combien comment dans de des du elle en est et il j je l la le les ma mes moi mon nos notre
    nous ou par pour qu que quel quelle quelles quels qui sont sur un une vous y
    como con cual cuales cuantos del el es hay las los mi por una
    das dem den der ein eine gibt ich im ist mit sind und von welche wie wir zu
    """.split()  # noqa: SIM905
)
"""Words that any question may hold. A few examples are too few to learn that from."""

_SHARES = (0.4, 0.4, 0.2)
"""Of stems, of runs of letters (which forgive typing mistakes) and of pairs of words."""
_IMAGINED = 100
"""Frequencies are counted as if there were this many more texts, with filler in one in five."""
_UNSPACED = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]")


def terms(text: str) -> list[str]:
    """Words, or single characters in the scripts that have no spaces."""
    return words(_UNSPACED.sub(r" \g<0> ", text))


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    """Each call makes its own stemmer, since one keeps state and threads could not share it."""
    return import_module("snowballstemmer").stemmer("english").stemWord(word)  # the library has no types


def _features(text: str) -> tuple[_Features, _Features, _Features]:
    said = [(word, word in FILLER) for word in terms(text)]
    stems = [(stem(word), filler) for word, filler in said]
    letters = {
        f" {word} "[start : start + size]: filler
        for word, filler in said
        for size in (3, 4, 5)
        for start in range(len(word) + 3 - size)
    }
    pairs = {f"{a} {b}": both and filler for (a, both), (b, filler) in pairwise([("", True), *stems, ("", True)])}
    return dict(stems), letters, pairs


class _Index:
    """TF-IDF cosines over one kind of feature."""

    def __init__(self, texts: Sequence[_Features]) -> None:
        self._size = len(texts)
        self._counts = Counter(feature for text in texts for feature in text)
        postings: defaultdict[str, dict[int, float]] = defaultdict(dict)
        for row, text in enumerate(texts):
            for feature, weight in self._weights(text).items():
                postings[feature][row] = weight
        self._postings = {key: (np.array([*rows]), np.array([*rows.values()])) for key, rows in postings.items()}

    def cosines(self, text: _Features) -> Vector:
        total = np.zeros(self._size)
        for feature, weight in self._weights(text).items():
            if feature in self._postings:
                rows, weights = self._postings[feature]
                total[rows] += weight * weights
        return total

    def _weights(self, text: _Features) -> dict[str, float]:
        """An unknown feature keeps its weight, so that a question about something else resembles nothing."""
        weights = {feature: self._rarity(feature, filler) for feature, filler in text.items()}
        length = math.hypot(*weights.values())
        return {feature: weight / length for feature, weight in weights.items()}

    def _rarity(self, feature: str, filler: bool) -> float:
        """Filler does tell one way of asking from another, but it takes many texts to learn how."""
        rarity = 1 + math.log((self._size + _IMAGINED) / (self._counts[feature] + (_IMAGINED / 5 if filler else 1)))
        return rarity * self._size / (self._size + _IMAGINED / 5) if filler else rarity


class Lexicon:
    def __init__(self, texts: Sequence[str]) -> None:
        self._indexes = [_Index(kind) for kind in zip(*map(_features, texts), strict=True)]

    def likeness(self, text: str) -> Vector:
        """To each of the texts, from 0 to 1."""
        cosines = [index.cosines(kind) for index, kind in zip(self._indexes, _features(text), strict=True)]
        return np.array(_SHARES) @ np.array(cosines)
