"""What came of putting a question to one specialist."""

from datetime import datetime
from typing import Literal, TypeAlias

from ..data import Frozen
from .findings import Harvest, age_in_words, age_of

SpecialistOutcome: TypeAlias = Literal["found", "found_nothing", "not_asked", "timed_out", "failed", "outdated"]


class Hearing(Frozen):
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
    def of(cls, harvest: Harvest, now: datetime, *, seconds: float | None = None) -> "Hearing":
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
        match self.outcome:
            case "found" | "found_nothing":
                count = {0: "nothing", 1: "1 finding"}.get(self.findings, f"{self.findings} findings")
                said = f"found {count}" if not self.findings else count
                age = f" ({age_in_words(self.age_seconds or 0)} old{', stale' * self.stale})"
                return said + age * self.stored
            case "not_asked":
                return "was not asked"
            case "timed_out":
                return f"timed out ({self.error})"
            case "failed" | "outdated":
                return f"{'is outdated' if self.outcome == 'outdated' else 'failed'} ({self.error})"
