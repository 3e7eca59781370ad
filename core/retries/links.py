"""Which run a retry goes on from, and the id that makes it that run's only retry."""

import re
from itertools import accumulate

from pydantic import Field, ValidationError

from ..base.data import Authored, Json, digest_of
from ..base.limits import MAX_ID_CHARACTERS
from ..base.paths import has

_NUMBERED = re.compile(r"(.+)-retry-([1-9][0-9]{0,8})", re.DOTALL)
_LONGEST_CHAIN = 10_000


class RetryOf(Authored):
    run: str = Field(max_length=MAX_ID_CHARACTERS)
    from_step: str | None = Field(default=None, max_length=200)
    """A step, or a crew's task, to do again with all that rests on it."""


def retry_id(run: str) -> str:
    stem, number = (found[1], int(found[2]) + 1) if (found := _NUMBERED.fullmatch(run)) else (run, 1)
    suffix = f"-retry-{number}"
    if len(stem) > (room := MAX_ID_CHARACTERS - len(suffix)):
        stem = f"{stem[: room - 17]}-{digest_of(stem)[:16]}"
    return stem + suffix


def descends_from(run: str, first: str) -> bool:
    """Whether it is that run's retry, or the retry of one."""
    found = _NUMBERED.fullmatch(run)
    links = range(min(int(found[2]), _LONGEST_CHAIN) if found else 0)
    return run != first and run in accumulate(links, lambda each, _: retry_id(each), initial=first)


def link_in(given: Json, run: str) -> RetryOf | None:
    """Of a workflow's input, which may be anything. It lets a retry that could not begin be retried in its turn."""
    try:
        link = RetryOf.model_validate(given["retry"]) if has(given, "retry") else None
    except ValidationError:
        return None
    return link if link and retry_id(link.run) == run else None
