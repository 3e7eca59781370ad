"""Counting work in steps, so that it can be bounded, and moved off an event loop, with no clock.

A step is about what Python does with one value: a microsecond or so.
"""

from collections.abc import Callable
from contextvars import ContextVar
from typing import TypeVar

from .data import Json
from .errors import JalonError

T = TypeVar("T")

BRIEF_STEPS = 10_000
_CHARACTERS_A_STEP = 200
_WORTH_REMEMBERING = 200

_brief: ContextVar[list[int] | None] = ContextVar("brief", default=None)


class Lengthy(BaseException):
    """Ends work that was begun `briefly`. It is no `Exception`, which the work might catch."""


class TooMuchWork(JalonError):
    pass


def briefly(function: Callable[[], T]) -> T:
    """Raises `Lengthy` once the function has spent `BRIEF_STEPS`."""
    token = _brief.set([BRIEF_STEPS])
    try:
        return function()
    finally:
        _brief.reset(token)


def spend(steps: int) -> None:
    """Call it before the work that it stands for."""
    if left := _brief.get():
        left[0] -= steps
        if left[0] < 0:
            raise Lengthy


class Work:
    """A limit on the steps of one job. When they run out, `more` adds those that the size of its data earns, once."""

    def __init__(self, steps: int, refusal: str, more: Callable[[], int] = int) -> None:
        self._left = steps
        self._refusal = refusal
        self._more = more

    def spend(self, steps: int = 1) -> None:
        spend(steps)
        self._left -= steps
        if self._left < 0:
            more, self._more = self._more, int
            self._left += more()
            if self._left < 0:
                raise TooMuchWork(self._refusal)


class Sizes:
    """Measures data in which one part may stand many times, without writing it out."""

    def __init__(self, charge: Callable[[int], None] = spend) -> None:
        self._charge = charge
        self._known: dict[int, tuple[int, Json]] = {}
        """Each value is kept with its size, or another could take its id."""

    def of(self, value: Json) -> int:
        """Its bytes as JSON, or somewhat fewer."""
        kind = value.__class__
        if kind is str:
            if len(value) > _CHARACTERS_A_STEP:
                spend(len(value) // _CHARACTERS_A_STEP)
            return len(value) + 2
        if kind is not dict and kind is not list:
            return 1
        if known := self._known.get(id(value)):
            return known[0]
        self._charge(len(value))
        parts = (
            sum(map(self.of, value.values())) + sum(map(self.of, value)) if kind is dict else sum(map(self.of, value))
        )
        if (size := 1 + len(value) + parts) > _WORTH_REMEMBERING:
            self._known[id(value)] = size, value
        return size


def weigh(value: Json, steps: int = 1) -> None:
    """Spends `steps` for each part of a value, for work that will not count its own."""
    level: list[Json] = [value] if _brief.get() else []
    while level:
        lengths = (
            len(each) // (_CHARACTERS_A_STEP if each.__class__ is str else 1)
            for each in level
            if each.__class__ in (str, dict, list)
        )
        spend(steps * (1 + sum(lengths)))
        inner = (each.values() if each.__class__ is dict else each for each in level if each.__class__ in (dict, list))
        level = [part for parts in inner for part in parts]
