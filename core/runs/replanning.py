"""When a run gets another revision, and what becomes of its first one in the plan cache."""

from typing import Literal

from .events import Cause, Final
from .state import RunState
from .verdicts import Verdict

ALLOWED: dict[Cause, int] = {"rejection": 3, "failed_step": 2, "failed_verdict": 2}
"""Guidance and stages are bounded by the budget alone."""
MISSES = 6
"""Counted apart from other failed steps: finding somebody's record may take several guesses."""


def is_miss(state: RunState, cause: Cause) -> bool:
    return cause == "failed_step" and bool(state.revisions) and state.revisions[-1].only_looks


def may_replan(state: RunState, cause: Cause) -> bool:
    if ("direct" if state.direct else "planner") not in state.setup.models:
        return False
    supplied = bool(state.revisions) and all(revision.origin in ("supplied", "edit") for revision in state.revisions)
    if supplied and cause in ("failed_step", "failed_verdict") and not state.setup.options.replan:
        return False
    missed = is_miss(state, cause)
    before = sum((setback.cause, setback.missed) == (cause, missed) for setback in state.setbacks)
    return cause not in ALLOWED or before < (MISSES if missed else ALLOWED[cause])


def ending_for(cause: Cause) -> Final:
    return "rejected" if cause == "rejection" else "failed"


def corrections_of(verdict: Verdict) -> str:
    lines = (
        f"- {each.kind}: {each.description}" + (f" → {each.suggestion}" if each.suggestion else "")
        for each in verdict.corrections
    )
    return "\n".join(("The critic found fault with the result:", *lines))


def cache_fate(state: RunState) -> Literal["keep", "drop"] | None:
    """Whether the first plan has earned a place in the cache, or lost the one that it had."""
    if not state.revisions or not state.revisions[0].cache_key or state.setup.options.dry_run:
        return None
    status = state.stop and state.stop.status
    causes = {setback.cause for setback in state.setbacks} - {"stage"}
    if state.revisions[0].origin == "cache":
        return "drop" if status in ("failed", "rejected") or causes - {"guidance"} else None
    edited = any(revision.origin == "edit" for revision in state.revisions)
    return "keep" if status == "completed" and not causes and not edited else None
