"""Choosing, with no model, between planning a request and answering it directly."""

from typing import Literal, TypeAlias

from ..base.data import Frozen
from ..base.words import words
from ..config.settings import Agent

Mode: TypeAlias = Literal["orchestrated", "direct"]

KEYWORDS = frozenset({"plan", "etape", "step", "sequence", "workflow", "pipeline"})
THRESHOLD = 40
"""In hundredths, as the weights are: 0.3 + 0.1 must reach 0.4."""


class ModeChoice(Frozen):
    mode: Mode
    score: float | None = None
    reasons: tuple[str, ...]


def keyword_in(text: str) -> str | None:
    return next((word for word in words(text) if word.removesuffix("s") in KEYWORDS), None)


def choose_mode(agent: Agent, request: str, *, inputs: int, tools: int) -> ModeChoice:
    if agent.planning != "auto":
        mode = "orchestrated" if agent.planning == "always" else "direct"
        return ModeChoice(mode=mode, reasons=(f'planning is "{agent.planning}"',))
    if agent.policy and agent.policy.hide_untrusted:
        return ModeChoice(mode="orchestrated", reasons=("only a plan can refer to what `hide_untrusted` hides",))
    signals = (
        (agent.limits.steps > 15, 30, "a step budget over 15"),
        (inputs > 3, 20, "more than 3 inputs"),
        (tools > 4, 20, "more than 4 tools"),
        (len(request) > 500, 10, "a request over 500 characters"),
        (keyword_in(agent.goal) is not None, 10, "a keyword in the agent's goal"),
    )
    score = sum(weight for present, weight, _ in signals if present)
    reasons = [f"{reason} (+{weight / 100:.2f})" for present, weight, reason in signals if present]
    if keyword := keyword_in(request):
        reasons.insert(0, f'the request holds the keyword "{keyword}"')
    mode = "orchestrated" if keyword or score >= THRESHOLD else "direct"
    return ModeChoice(mode=mode, score=score / 100, reasons=tuple(reasons or ["nothing calls for a plan"]))
