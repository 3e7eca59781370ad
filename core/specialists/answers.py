"""The answer to a question. Code writes all of it but the claims."""

from collections.abc import Sequence
from datetime import datetime

from ..base.data import Frozen, to_json
from .calls import SpecialistCall, SpecialistOutcome
from .claims import CitedClaim
from .findings import Conflict, FindingSet, ServedFinding, age_in_words, conflicts_in
from .refreshing import RefreshReport
from .selection import Selection
from .state import AskState

ABSTENTION = "I don't know; here is what I looked at"


class Answer(Frozen):
    id: str = ""
    """Of the run."""
    question: str
    answer: str
    abstained: bool
    synthesized: bool
    degraded: bool
    """A specialist that was asked is missing, or a model that was needed is. `banners` says which."""
    demo: bool = False
    banners: tuple[str, ...] = ()
    claims: tuple[CitedClaim, ...] = ()
    findings: tuple[ServedFinding, ...] = ()
    conflicts: tuple[Conflict, ...] = ()
    agents: dict[str, SpecialistOutcome] = {}
    hearings: tuple[SpecialistCall, ...] = ()
    """More about each specialist that was asked."""
    selection: Selection
    refresh: RefreshReport | None = None


def answer_of(run: str, inquiry: AskState, harvests: Sequence[FindingSet], now: datetime) -> Answer:
    assert inquiry.selection
    findings = {finding.id: finding for harvest in harvests for finding in harvest.served(now)}
    conflicts = conflicts_in(list(findings.values()))
    claims = inquiry.synthesis.claims if inquiry.synthesis else ()
    everyone = inquiry.everyone
    asked = [hearing for hearing in everyone if hearing.outcome != "not_asked"]
    if findings:
        silent = [hearing for hearing in asked if not hearing.findings]
        parts = [
            _claims(claims, findings, conflicts) or [_as_found(finding) for finding in findings.values()],
            *(_disagreement(conflict, findings) for conflict in conflicts),
            ["Also asked:", *map(_looked_at, silent)] if silent else [],
        ]
    elif inquiry.terms.select_only:
        parts = [[f"Nobody was called. The question would go to: {', '.join(inquiry.selection.selected) or 'nobody'}"]]
    else:
        parts = [[f"{ABSTENTION}:", *map(_looked_at, everyone)], [] if asked else ["No specialist fits the question."]]
    return Answer(
        id=run,
        question=inquiry.terms.question,
        answer="\n\n".join("\n".join(" ".join(line.split()) for line in part) for part in parts if part),
        abstained=not findings,
        synthesized=bool(claims),
        degraded=bool(inquiry.shortfalls),
        demo=inquiry.terms.demo,
        banners=inquiry.banners,
        claims=claims,
        findings=tuple(findings.values()),
        conflicts=conflicts,
        agents={hearing.agent: hearing.outcome for hearing in everyone},
        hearings=tuple(asked),
        selection=inquiry.selection,
        refresh=inquiry.refresh,
    )


def citation(finding: ServedFinding) -> str:
    return f"[{finding.id}, {age_in_words(finding.age_seconds)} old{', stale' * finding.stale}]"


def _claims(
    claims: Sequence[CitedClaim], findings: dict[str, ServedFinding], conflicts: Sequence[Conflict]
) -> list[str]:
    disputed = {side.finding for conflict in conflicts for side in conflict.sides}
    return [
        " ".join([claim.text, *(citation(findings[name]) for name in claim.findings)])
        + " (disputed)" * (not disputed.isdisjoint(claim.findings))
        for claim in claims
    ]


def _as_found(finding: ServedFinding) -> str:
    return (
        f"- {'' if finding.kind == 'fact' else f'{finding.kind.capitalize()}: '}{finding.statement} {citation(finding)}"
    )


def _disagreement(conflict: Conflict, findings: dict[str, ServedFinding]) -> list[str]:
    sides = (
        f"- {side.agent} says {to_json(side.value)}: {side.statement} {citation(findings[side.finding])}"
        for side in conflict.sides
    )
    return [f"Disagreement on {conflict.subject}:", *sides]


def _looked_at(hearing: SpecialistCall) -> str:
    return f"- {hearing.agent} {hearing.in_words()}"
