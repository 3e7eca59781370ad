"""The rules, pure: plans, gates, budgets and the state of a run."""

from typing import TYPE_CHECKING

from .base.exports import lazily

if TYPE_CHECKING:
    from .approvals.decisions import Receipt
    from .base.errors import Invalid, JalonError
    from .config.approvers import Approver
    from .config.policy import Policy, Rule
    from .config.settings import Agent, Budget, Options
    from .contracts.tree import Message
    from .crews.crew import Crew
    from .journal.batches import GateListing, Listing
    from .outside.results import CallResult
    from .plans.plan import Plan, Step
    from .plans.reading import parse_plan
    from .reports.gates import GateReport
    from .reports.report import Report
    from .reports.updates import Update
    from .specialists.answers import Answer
    from .specialists.findings import Finding, Question
    from .specialists.selection import Selection
    from .specialists.settings import PanelSettings

__all__ = [
    "Agent",
    "Answer",
    "Approver",
    "Budget",
    "CallResult",
    "Crew",
    "Finding",
    "GateListing",
    "GateReport",
    "Invalid",
    "JalonError",
    "Listing",
    "Message",
    "Options",
    "PanelSettings",
    "Plan",
    "Policy",
    "Question",
    "Receipt",
    "Report",
    "Rule",
    "Selection",
    "Step",
    "Update",
    "parse_plan",
]
__getattr__ = lazily(
    __name__,
    {
        ".contracts.tree": ("Message",),
        ".crews.crew": ("Crew",),
        ".base.errors": ("Invalid", "JalonError"),
        ".journal.batches": ("GateListing", "Listing"),
        ".specialists.answers": ("Answer",),
        ".specialists.findings": ("Finding", "Question"),
        ".specialists.selection": ("Selection",),
        ".specialists.settings": ("PanelSettings",),
        ".outside.results": ("CallResult",),
        ".plans.plan": ("Plan", "Step"),
        ".plans.reading": ("parse_plan",),
        ".approvals.decisions": ("Receipt",),
        ".reports.gates": ("GateReport",),
        ".reports.report": ("Report",),
        ".reports.updates": ("Update",),
        ".config.policy": ("Policy", "Rule"),
        ".config.approvers": ("Approver",),
        ".config.settings": ("Agent", "Budget", "Options"),
    },
)
