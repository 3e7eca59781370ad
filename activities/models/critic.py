"""Asking a model whether a finished attempt did what was asked."""

from collections.abc import Sequence

from ...core.data import Json
from ...core.grammar import record
from ...core.verdicts import Correction
from .briefing import Briefing, agent_section, data_section, notes_section, paragraphs, section, steps_section
from .gateway import Attempt, Line, Reply, excerpt

_TEXT = {"type": "string"}
_CORRECTION = record({"kind": _TEXT, "description": _TEXT}, {"suggestion": _TEXT})
_VERDICT = record({"corrections": {"type": "array", "items": _CORRECTION}})


async def judge(
    line: Line, briefing: Briefing, result: Json, earlier: Sequence[Attempt] = ()
) -> Reply[tuple[Correction, ...]]:
    """No corrections is a pass. An unreadable reply has faults and no value."""
    user = paragraphs(
        section("Request", briefing.request),
        data_section("Inputs", briefing.inputs, line.room // 8),
        notes_section(briefing.notes),
        steps_section(briefing.steps, line.room * 5 // 8),
        section("Result", excerpt(result, line.room // 4) or "(empty)"),
    )
    system = paragraphs(line.prompts.critic, agent_section(briefing.agent))
    reply = await line.structured(system, user, _VERDICT, earlier)
    return reply.read(lambda verdict: tuple(Correction(**correction) for correction in verdict["corrections"]))
