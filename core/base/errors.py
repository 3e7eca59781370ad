"""Mistakes that a user can mend, each named with its cause and the way out."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from pydantic import ValidationError

from .data import Frozen


class JalonError(Exception):
    """Bad input or a bad set-up. The message is complete, so the CLI prints it without a traceback."""


class Problem(Frozen):
    """One fault in a plan, a crew or a configuration."""

    message: str
    step: str | None = None
    file: str | None = None
    line: int | None = None

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line) if part)
        return ": ".join(part for part in (place, self.step and f'step "{self.step}"', self.message) if part)


class Invalid(JalonError):
    """Every problem of a document, at once."""

    def __init__(self, problems: Sequence[Problem]) -> None:
        super().__init__("\n".join(map(str, problems)))
        self.problems = tuple(problems)


def did_you_mean(name: str, names: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest known one, or nothing."""
    known = list(names)
    nearest = get_close_matches(name, known, n=1) or [each for each in known if name.endswith(f"_{each}")]
    return f' (did you mean "{nearest[0]}"?)' if nearest else ""


def faults_of(error: ValidationError) -> str:
    return "; ".join(
        ": ".join(filter(None, (".".join(map(str, fault["loc"])), fault["msg"]))) for fault in error.errors()[:10]
    )
