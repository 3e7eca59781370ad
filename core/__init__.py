"""The rules, pure: plans, gates, budgets and the state of a run."""

from typing import TYPE_CHECKING

from .exports import lazily

if TYPE_CHECKING:
    from .contracts.crews import Message
    from .crews.crew import Crew
    from .errors import Invalid, JalonError
    from .journal import Listing
    from .panels.answers import Answer
    from .panels.findings import Finding, Question
    from .panels.selection import Selection
    from .panels.settings import PanelSettings
    from .plans.plan import Plan, Step
    from .plans.reading import parse_plan
    from .runs.decisions import Receipt
    from .runs.report import GateReport, Report
    from .settings import Agent, Budget, Options

__all__ = [
    "Agent",
    "Answer",
    "Budget",
    "Crew",
    "Finding",
    "GateReport",
    "Invalid",
    "JalonError",
    "Listing",
    "Message",
    "Options",
    "PanelSettings",
    "Plan",
    "Question",
    "Receipt",
    "Report",
    "Selection",
    "Step",
    "parse_plan",
]
__getattr__ = lazily(
    __name__,
    {
        ".contracts.crews": ("Message",),
        ".crews.crew": ("Crew",),
        ".errors": ("Invalid", "JalonError"),
        ".journal": ("Listing",),
        ".panels.answers": ("Answer",),
        ".panels.findings": ("Finding", "Question"),
        ".panels.selection": ("Selection",),
        ".panels.settings": ("PanelSettings",),
        ".plans.plan": ("Plan", "Step"),
        ".plans.reading": ("parse_plan",),
        ".runs.decisions": ("Receipt",),
        ".runs.report": ("GateReport", "Report"),
        ".settings": ("Agent", "Budget", "Options"),
    },
)
