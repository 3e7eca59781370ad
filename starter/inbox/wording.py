"""Jalon's terms in the words of someone who approves refunds."""

import re
from datetime import UTC, datetime
from typing import NamedTuple

from ...core.base.data import Json, to_json
from ..phrases import relative


class Look(NamedTuple):
    """Each has its own words and its own icon, so that none is told from another by colour alone."""

    label: str
    tone: str
    icon: str
    meaning: str = ""


_WORKING = Look("Working", "busy", "play", "The run is under way.")
STATUSES = {
    "waiting": Look("Waiting", "busy", "person", "The run goes on once a person has decided."),
    "paused": Look("Paused", "busy", "pause", "Somebody paused this run. Nothing new starts until it is resumed."),
    "planning": _WORKING._replace(label="Planning"),
    "running": _WORKING,
    "verifying": _WORKING._replace(label="Checking"),
    "completed": Look("Completed", "good", "check", "The run went through to its end."),
    "completed with skips": Look("Completed with skips", "part", "skip", "A person left out some of what was planned."),
    "rejected": Look("Rejected", "plain", "ban", "A person said no, and the run stopped there."),
    "expired": Look("Expired", "warn", "clock", "Nobody decided in time, and the run stopped there."),
    "failed": Look("Failed", "bad", "cross", "Something went wrong, and the run stopped there."),
    "exhausted": Look("Out of budget", "bad", "alert", "The run used up its budget before it was done."),
    "cancelled": Look("Cancelled", "plain", "stop", "This run was stopped before its end."),
}
STEPS = STATUSES | {
    "completed": Look("Done", "good", "check"),
    "completed with skips": Look("Partly done", "part", "skip"),
    "pending": Look("Not started", "plain", "dot"),
    "skipped": Look("Skipped", "part", "skip"),
    "unknown": Look("Outcome unknown", "warn", "alert"),
}
FILTERS = (
    "waiting",
    "paused",
    "completed",
    "completed with skips",
    "rejected",
    "expired",
    "failed",
    "exhausted",
    "cancelled",
)
GATES = {
    "plan": Look("To approve", "busy", "person", "Approve this plan?"),
    "confirm": Look("To approve", "busy", "person", "Go ahead with this?"),
    "review": Look("To review", "part", "eye", "Accept this work?"),
    "question": Look("To answer", "part", "question", "A question for you"),
    "unknown_write": Look("To check", "warn", "alert", "Did this happen?"),
}
WHY_ASKED = {
    "plan": "This run needs a person to approve its plan before it changes anything.",
    "confirm": "This is done only once a person has seen its exact values and agreed.",
    "review": "A person must accept this piece of work before the run goes on.",
    "question": "The run cannot go on without an answer.",
    "unknown_write": "The run tried this and never heard back. It will not try again until a person has checked.",
}
DECISIONS = {
    "approve": ("approval", "approved"),
    "reject": ("rejection", "rejected"),
    "edit": ("change", "made a change"),
    "answer": ("answer", "answered a question"),
    "resolve": ("answer", "settled an unknown outcome"),
    "send": ("event", "sent an event"),
    "pause": ("pause", "paused the run"),
    "resume": ("resumption", "resumed the run"),
    "cancel": ("cancellation", "cancelled the run"),
}
"""By signal: the noun, and what its sender did."""


def label(name: object) -> str:
    """`order_id` as "Order id"."""
    words = str(name).replace("_", " ").strip() or str(name)
    return words[:1].upper() + words[1:]


def around_references(data: Json) -> list[str]:
    """Text and references in turn, without their braces."""
    return re.split(r"\{\{([^{}]*)\}\}", data if isinstance(data, str) else to_json(data))


def roughly(when: datetime | str) -> str:
    """Without seconds, with which a live page would never stand still."""
    words = relative(when)
    return words if "second" not in words else "just now" if words.endswith("ago") else "in under a minute"


def moment(when: datetime | str) -> str:
    exact = datetime.fromisoformat(when) if isinstance(when, str) else when
    return f"{exact.astimezone(UTC):%d %B %Y, %H:%M} UTC".lstrip("0")
