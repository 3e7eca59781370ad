"""The two things that a panel asks of a model: whom to call, and how to put what they found."""

from collections.abc import Sequence

from ...core.base.data import JsonObject, clip, to_json
from ...core.base.errors import Invalid, Problem
from ...core.schemas.output_schemas import record
from ...core.specialists.claims import Synthesis, grounded
from ...core.specialists.findings import ServedFinding, age_in_words, conflicts_in
from ...core.specialists.profiles import Profile
from ..models.conversation import ChatMessage
from ..models.gateway import ModelClient, ModelReply, RejectedReply, conforming
from ..models.prompt_context import paragraphs, section

_TEXTS = {"type": "array", "items": {"type": "string"}}
_CLAIMS = record({"claims": {"type": "array", "items": record({"text": {"type": "string"}, "findings": _TEXTS})}})


async def choose(
    client: ModelClient,
    question: str,
    screen: str | None,
    profiles: Sequence[Profile],
    earlier: Sequence[RejectedReply] = (),
) -> ModelReply[list[str]]:
    names = [profile.name for profile in profiles]

    def known(reply: JsonObject) -> list[str]:
        if unknown := [name for name in reply["specialists"] if name not in names]:
            raise Invalid([Problem(message=f'there is no specialist "{clip(name, 80)}"') for name in unknown[:5]])
        return reply["specialists"]

    shape = record({"specialists": {"type": "array", "items": {"type": "string", "enum": names}}})
    system = paragraphs(client.prompts.router, section("Specialists", "\n".join(map(_introduced, profiles))))
    user = ChatMessage(role="user", text=paragraphs(section("Screen", screen or ""), section("Question", question)))
    reply = await client.shaped(system, [user], shape, earlier)
    return reply.read(lambda data: known(conforming(data, record({"specialists": _TEXTS}))))


async def synthesize(
    client: ModelClient, question: str, findings: Sequence[ServedFinding], earlier: Sequence[RejectedReply] = ()
) -> ModelReply[Synthesis]:
    """If not all the findings fit, disagreements and anomalies come first."""
    conflicts = conflicts_in(findings)
    disputed = {side.finding for conflict in conflicts for side in conflict.sides}
    shown: list[ServedFinding] = []
    room = client.room
    for finding in sorted(findings, key=lambda each: (each.id not in disputed, each.kind != "anomaly")):
        if (room := room - len(_stated(finding))) >= 0 or not shown:
            shown.append(finding)
    ids = {finding.id for finding in shown}
    disputes = [" against ".join(side.finding for side in each.sides if side.finding in ids) for each in conflicts]
    user = paragraphs(
        section("Findings", "\n".join(map(_stated, shown))),
        section("Disagreements", "\n".join(filter(None, disputes))),
        section("Question", question),
    )
    reply = await client.structured(client.prompts.synthesis, user, _CLAIMS, earlier)
    return reply.read(lambda data: Synthesis(claims=grounded(data["claims"], shown), unread=len(findings) - len(shown)))


def _introduced(profile: Profile) -> str:
    told = {
        "domain": profile.domain,
        "does": clip(profile.description, 300),
        "topics": [*profile.intents, *profile.keywords][:20],
        "screens": profile.screens,
        "examples": profile.examples[:: len(profile.examples) // 5 or 1][:5],
    }
    return f"{profile.name}: {to_json({key: value for key, value in told.items() if value})}"


def _stated(finding: ServedFinding) -> str:
    """Without its confidence, so that a model cannot settle a disagreement by it."""
    age = age_in_words(finding.age_seconds) + ", stale" * finding.stale
    statement, evidence = clip(finding.statement), finding.evidence[:20]
    return to_json({"id": finding.id, "kind": finding.kind, "statement": statement, "evidence": evidence, "age": age})
