"""What came of putting a question to one specialist."""

from datetime import datetime
from typing import Literal, TypeAlias

from ..base.data import Frozen
from .findings import FindingSet, age_in_words, age_of

SpecialistOutcome: TypeAlias = Literal["found", "found_nothing", "not_asked", "timed_out", "failed", "outdated"]

_WORDS = {
    "found_nothing": "found nothing",
    "not_asked": "was not asked",
    "timed_out": "timed out",
    "failed": "failed",
    "outdated": "is outdated",
}


class SpecialistCall(Frozen):
    agent: str
    outcome: SpecialistOutcome
    error: str | None = None
    seconds: float | None = None
    """Of the call, if one was made."""
    findings: int = 0
    anomalies: int = 0
    stored: bool = False
    """It came from the store, and the specialist was not called."""
    age_seconds: float | None = None
    stale: bool = False

    @classmethod
    def of(cls, harvest: FindingSet, now: datetime, *, seconds: float | None = None) -> "SpecialistCall":
        return cls(
            agent=harvest.agent,
            outcome="found" if harvest.findings else "found_nothing",
            seconds=seconds,
            findings=len(harvest.findings),
            anomalies=sum(finding.kind == "anomaly" for finding in harvest.findings),
            stored=seconds is None,
            age_seconds=age_of(harvest.computed_at, now),
            stale=harvest.is_stale(now) or any(harvest.is_stale(now, each.computed_at) for each in harvest.findings),
        )

    @property
    def missing(self) -> bool:
        """It was asked, and what it knows is unknown."""
        return self.outcome in ("timed_out", "failed", "outdated")

    def in_words(self) -> str:
        found = "1 finding" if self.findings == 1 else f"{self.findings} findings"
        said = found if self.outcome == "found" else _WORDS[self.outcome]
        if self.missing:
            return f"{said} ({self.error})"
        return f"{said} ({age_in_words(self.age_seconds or 0)} old{', stale' * self.stale})" if self.stored else said
