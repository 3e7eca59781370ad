"""What a specialist is asked, and what it says."""

import json
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Annotated, Literal, TypeAlias

from pydantic import AfterValidator, ConfigDict, Field, StringConstraints

from ..base.data import Authored, Frozen, Json, JsonObject, digest_of
from ..base.errors import JalonError
from ..base.limits import MAX_QUESTION_CHARACTERS
from ..base.words import fold
from .profiles import Profile, Version

Kind: TypeAlias = Literal["fact", "anomaly", "absence"]
_Text: TypeAlias = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class Question(Frozen):
    """A specialist with `freshness` gets an empty one, since what it finds is served to everybody."""

    text: str = ""
    screen: str | None = None
    """Where in the application the caller is."""
    entities: tuple[str, ...] = ()
    """What this specialist's own patterns matched in the text."""


def askable(text: str) -> str:
    if not text.strip():
        raise JalonError("the question is empty")
    if len(text) > MAX_QUESTION_CHARACTERS:
        raise JalonError(f"the question has {len(text):,} characters: shorten it to {MAX_QUESTION_CHARACTERS:,}")
    return text.strip().encode(errors="replace").decode()


class Finding(Authored):
    """One thing that a specialist found. Jalon sets `agent` and `version`, and fills in the last two if empty."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    kind: Kind
    statement: _Text
    confidence: Annotated[float, Field(ge=0, le=1)] | None = None
    """From the specialist's own logic. No model sets it or sees it."""
    evidence: Annotated[Sequence[_Text], AfterValidator(tuple)] = ()
    """Identifiers, such as "order:1042"."""
    subject: _Text | None = None
    value: Json = None
    """Two findings with one subject and different values disagree."""
    agent: str = ""
    version: Version = 1
    computed_at: Annotated[datetime, AfterValidator(lambda moment: moment.astimezone(UTC))] | None = None
    inputs_digest: str | None = None

    def stamped(self, profile: Profile, question: Question, now: datetime, context: JsonObject) -> "Finding":
        known = {
            "agent": profile.name,
            "version": profile.version,
            "computed_at": self.computed_at or now,
            "inputs_digest": self.inputs_digest or digest_of(profile.name, question.model_dump(), context),
        }
        return self.model_copy(update=known)


class ServedFinding(Finding):
    """A finding as it is shown."""

    id: str
    age_seconds: float
    stale: bool
    sources: JsonObject = {}
    """What the specialist's resolver made of the evidence, by identifier."""


class FindingSet(Frozen):
    """All that one call to a specialist yielded. The store keeps the latest, for those with `freshness`."""

    agent: str
    version: Version
    computed_at: datetime
    freshness: timedelta | None = None
    findings: tuple[Finding, ...] = ()
    sources: JsonObject = {}

    def is_stale(self, now: datetime, since: datetime | None = None) -> bool:
        return self.freshness is not None and now - (since or self.computed_at) > self.freshness

    def served(self, now: datetime) -> list[ServedFinding]:
        return [
            ServedFinding(
                **dict(finding),
                id=f"{self.agent}#{number}",
                age_seconds=age_of(finding.computed_at or self.computed_at, now),
                stale=self.is_stale(now, finding.computed_at),
                sources={name: self.sources[name] for name in finding.evidence if name in self.sources},
            )
            for number, finding in enumerate(self.findings, 1)
        ]


def age_of(moment: datetime, now: datetime) -> float:
    return round(max(0, (now - moment).total_seconds()), 3)


def age_in_words(seconds: float) -> str:
    for unit, length in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= length:
            return f"{seconds // length:.0f} {unit}"
    return f"{seconds // 1:.0f} s"


class Side(Frozen):
    finding: str
    agent: str
    value: Json
    statement: str


class Conflict(Frozen):
    subject: str
    sides: tuple[Side, ...]


def conflicts_in(findings: Sequence[ServedFinding]) -> tuple[Conflict, ...]:
    """Subjects are compared without case or accents, and values as JSON."""
    by_subject: defaultdict[str, list[ServedFinding]] = defaultdict(list)
    for finding in findings:
        if finding.subject and finding.value is not None:
            by_subject[fold(finding.subject)].append(finding)
    return tuple(
        Conflict(
            subject=group[0].subject or "",
            sides=tuple(Side(finding=f.id, agent=f.agent, value=f.value, statement=f.statement) for f in group),
        )
        for group in by_subject.values()
        if len({_comparable(finding.value) for finding in group}) > 1
    )


def _comparable(value: Json) -> str:
    """The same for 3 and 3.0, and not for 1 and true."""
    return digest_of(json.loads(json.dumps(value), parse_float=lambda n: int(x) if (x := float(n)).is_integer() else x))
