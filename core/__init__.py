"""The rules, pure: plans, gates, budgets and the state of a run."""

from typing import TYPE_CHECKING

from .exports import lazily

if TYPE_CHECKING:
    from .errors import Invalid, JalonError
    from .journal import Listing
    from .plans.plan import Plan, Step
    from .plans.reading import parse_plan
    from .runs.decisions import Receipt
    from .runs.report import GateReport, Report
    from .settings import Agent, Budget, Options

__all__ = [
    "Agent",
    "Budget",
    "GateReport",
    "Invalid",
    "JalonError",
    "Listing",
    "Options",
    "Plan",
    "Receipt",
    "Report",
    "Step",
    "parse_plan",
]
__getattr__ = lazily(
    __name__,
    {
        ".errors": ("Invalid", "JalonError"),
        ".journal": ("Listing",),
        ".plans.plan": ("Plan", "Step"),
        ".plans.reading": ("parse_plan",),
        ".runs.decisions": ("Receipt",),
        ".runs.report": ("GateReport", "Report"),
        ".settings": ("Agent", "Budget", "Options"),
    },
)
