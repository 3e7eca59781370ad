"""Specialists and findings for tests."""

from datetime import UTC, datetime, timedelta

from jalon.activities.specialists.specialist import specialist
from jalon.core.specialists.findings import Finding, FindingSet

NOW = datetime(2026, 1, 1, tzinfo=UTC)


def fact(statement="It is so", **fields):
    return Finding(**{"kind": "fact", "statement": statement} | fields)


def harvest(agent, *findings, age=0, version=1, **fields):
    at = NOW - timedelta(seconds=age)
    stamped = [each.model_copy(update={"agent": agent, "version": version, "computed_at": at}) for each in findings]
    return FindingSet(agent=agent, version=version, computed_at=at, findings=stamped, **fields)


def saying(name, *findings, **options):
    """A specialist that always finds the same, and lists in `asked` the questions that it was given."""
    asked = []

    def answer(question):
        asked.append(question)
        return list(findings)

    made = specialist(answer, name=name, **options)
    made.asked = asked
    return made
