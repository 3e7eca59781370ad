"""Every activity that a worker serves."""

from typing import Any

from .calls import look_ahead, polls, preparing, reads, rules, settling, writes
from .coordination import doubts, locks, once, slots
from .crews import outputs, tasks
from .crews import start as crew_start
from .outside import granted_tools
from .retries import carrying_over
from .runs import answer, edits, hooks, journal, model_activities, planning, start
from .runtime.handler import ActivityHandler
from .specialists import asking
from .threads import joining
from .tree import messages, senders, unreported

_MODULES = (
    start,
    carrying_over,
    joining,
    planning,
    edits,
    model_activities,
    answer,
    journal,
    hooks,
    preparing,
    look_ahead,
    rules,
    senders,
    unreported,
    reads,
    polls,
    writes,
    settling,
    locks,
    once,
    slots,
    doubts,
    messages,
    crew_start,
    tasks,
    outputs,
    asking,
    granted_tools,
)

HANDLERS: list[ActivityHandler[Any, Any]] = [
    each for module in _MODULES for each in vars(module).values() if type(each) is ActivityHandler
]
