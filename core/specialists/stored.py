"""What the store holds of a specialist, as `jalon findings` shows it."""

import math
from collections.abc import Sequence
from datetime import datetime

from ..base.data import Frozen
from .calls import SpecialistCall
from .findings import FindingSet, ServedFinding, age_of
from .profiles import Version


class StoredFindings(Frozen):
    agent: str
    findings: tuple[ServedFinding, ...] = ()
    version: Version | None = None
    """That of the findings. Like their age, it is None if nothing is stored."""
    age_seconds: float | None = None
    stale: bool = False
    outdated: str | None = None
    """Why no question is served these findings."""
    calls: int = 0
    """How many of the latest calls the latencies are taken from."""
    p50_seconds: float | None = None
    p95_seconds: float | None = None
    last_call: SpecialistCall | None = None


def stored_findings(
    agent: str, harvest: FindingSet | None, calls: Sequence[SpecialistCall], now: datetime, outdated: str | None = None
) -> StoredFindings:
    """`calls` come newest first. One that timed out or failed counts for as long as it took."""
    seconds = sorted(call.seconds or 0 for call in calls)
    p50, p95 = (seconds[math.ceil(share * len(seconds)) - 1] if seconds else None for share in (0.5, 0.95))
    return StoredFindings(
        agent=agent,
        findings=tuple(harvest.served(now)) if harvest else (),
        version=harvest and harvest.version,
        age_seconds=harvest and age_of(harvest.computed_at, now),
        stale=bool(harvest and SpecialistCall.of(harvest, now).stale),
        outdated=outdated,
        calls=len(calls),
        p50_seconds=p50,
        p95_seconds=p95,
        last_call=calls[0] if calls else None,
    )
