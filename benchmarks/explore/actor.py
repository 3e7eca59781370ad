"""Real code as a value that a search can keep and come back to.

A coroutine cannot be copied. So an actor is a program and the answers that it has had, and its next step is found by
running the program again with those answers.
"""

import asyncio
from collections.abc import Awaitable, Callable
from functools import cached_property
from typing import TypeAlias

from benchmarks.explore.steps import Answer, Step

Take: TypeAlias = Callable[[Step], Answer]
Program: TypeAlias = Callable[[Take], Awaitable[Step]]
"""It reaches the world through `take` alone, and returns its last step."""


class _Unanswered(Exception):
    """Unwinds a program that has come to its next step."""


class Actor:
    """There is one object for each history, so that states compare quickly."""

    def __init__(self, name: str, program: Program, answers: tuple[Answer, ...] = ()) -> None:
        self.name = name
        self._program = program
        self._answers = answers
        self._next: dict[Answer, Actor] = {}

    def after(self, answer: Answer) -> "Actor":
        if answer not in self._next:
            self._next[answer] = Actor(self.name, self._program, (*self._answers, answer))
        return self._next[answer]

    @cached_property
    def step(self) -> Step:
        answers, unanswered = [*reversed(self._answers)], list[Step]()

        def take(step: Step) -> Answer:
            if answers:
                return answers.pop()
            unanswered.append(step)
            raise _Unanswered

        async def run() -> Step:
            try:
                last = await self._program(take)
            except _Unanswered:
                return unanswered[0]
            assert not answers, f"{self.name} did not take the same steps again"
            return unanswered[0] if unanswered else last  # it may have caught the exception

        return asyncio.run(run())
