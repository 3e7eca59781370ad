"""What Jalon knows of a specialist without calling it."""

import re
from datetime import timedelta
from typing import Annotated, Self, TypeAlias

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from ..base.data import Authored, Json
from ..base.words import unaccented, words
from ..config.settings import Duration

Version: TypeAlias = int | str


def _listed(value: Json) -> Json:
    return [value] if isinstance(value, str | re.Pattern) else value


def _wordy(text: str) -> str:
    if not words(text):
        raise ValueError(f'"{text}" holds no word, so no question could match it')
    return text


def compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(unaccented(pattern), re.IGNORECASE)


def _source(pattern: Json) -> Json:
    """A compiled pattern's text, with the flags that change what the text means."""
    if not hasattr(pattern, "flags"):
        return pattern
    flags = "".join(letter for letter, flag in (("x", re.X), ("s", re.S), ("m", re.M)) if pattern.flags & flag)
    return f"(?{flags}){pattern.pattern}" if flags else pattern.pattern


def _pattern(pattern: str) -> str:
    try:
        if compiled(pattern).fullmatch(""):
            raise ValueError(f'"{pattern}" matches an empty text, and so every question')
    except re.error as error:
        raise ValueError(f'"{pattern}" is not a regular expression: {error}') from None
    return pattern


_Pattern: TypeAlias = Annotated[str, BeforeValidator(_source), AfterValidator(_pattern)]
_Phrase: TypeAlias = Annotated[str, AfterValidator(_wordy)]
_Phrases: TypeAlias = Annotated[tuple[_Phrase, ...], BeforeValidator(_listed)]


class Profile(Authored):
    name: str
    description: str = ""
    domain: _Phrase
    intents: _Phrases = ()
    keywords: _Phrases = ()
    entities: Annotated[tuple[_Pattern, ...], BeforeValidator(_listed)] = ()
    """Regular expressions."""
    screens: _Phrases = ()
    examples: _Phrases = ()
    version: Version = 1
    timeout: Duration = timedelta(seconds=30)
    freshness: Duration | None = None
    """For how long its stored findings are current. Without it, nothing is stored."""
    every: Annotated[Duration, Field(ge=timedelta(seconds=1))] | None = None

    @field_validator("name")
    @classmethod
    def _is_plain(cls, name: str) -> str:
        if not re.fullmatch(r"\w[\w.-]{0,99}", name):
            raise ValueError('give it a name of letters, digits and "_.-", with name="…"')
        return name

    @model_validator(mode="after")
    def _stores_what_it_schedules(self) -> Self:
        if self.every and not self.freshness:
            raise ValueError("`every` refreshes stored findings, and only `freshness` stores them: set both")
        return self

    def entities_in(self, text: str) -> tuple[str, ...]:
        """As they were typed, but for their accents."""
        plain = unaccented(text)
        return tuple(dict.fromkeys(found[0] for each in self.entities for found in compiled(each).finditer(plain)))


def precedes(older: Version, newer: Version) -> bool:
    """By the numbers in them: 9 precedes "10", and "1.2" precedes "1.10"."""
    first, second = ([int(number) for number in re.findall(r"\d+", str(version))] for version in (older, newer))
    return (first, str(older)) < (second, str(newer))
