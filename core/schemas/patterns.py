"""The patterns of schemas, as JavaScript, pydantic or Python write them, matched without `re`, which can take years."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache

from pydantic_core import SchemaError, SchemaValidator, core_schema

from ..base.paths import shortened
from ..base.work import BRIEF_STEPS, TooMuchWork, spend

_SECONDS = 2
_SPELLINGS = {"[^]": r"[\s\S]", r"\k<": r"\g<", r"\<": "<", r"\>": ">", r"\Z": r"\z"}
_SPELT = re.compile(r"\[\^\](?![^\[]*\])|\\k<|\\.")


def matches(pattern: str, text: str) -> bool:
    """Whether the pattern is found anywhere in the text."""
    spend(1 + len(text) // 100)
    return _compiled(pattern)(text)


def is_pattern(pattern: object) -> bool:
    try:
        return not isinstance(pattern, str) or bool(_compiled(pattern))
    except ValueError:
        return False


@lru_cache(maxsize=1024)
def _compiled(pattern: str) -> Callable[[str], bool]:
    spelt = _SPELT.sub(lambda found: _SPELLINGS.get(found[0], found[0]), pattern)
    with suppress(SchemaError):
        return SchemaValidator(core_schema.str_schema(pattern=spelt, regex_engine="rust-regex")).isinstance_python
    return _backtracking(spelt)


def _backtracking(pattern: str) -> Callable[[str], bool]:
    """For look-arounds and back-references, which no linear engine has. It lets other threads run, and gives up."""
    import regex

    try:
        compiled = regex.compile(pattern)
    except (regex.error, RecursionError, OverflowError) as error:
        raise ValueError(f"{shortened(pattern)} is not a pattern: {error}") from None

    def search(text: str) -> bool:
        spend(BRIEF_STEPS)
        try:
            return bool(compiled.search(text, concurrent=True, timeout=_SECONDS))
        except TimeoutError:
            raise TooMuchWork(f"the pattern {shortened(pattern)} takes too long on this text: simplify it") from None

    return search
