"""Every activity that a worker serves."""

from typing import Any

from . import hooks
from .crews import channel, forming, tasks
from .panels import asking
from .runs import beginning, planning, preparing, reads, records, settling, thinking, writes
from .serving import Handler

_MODULES = (
    channel,
    forming,
    tasks,
    asking,
    beginning,
    hooks,
    planning,
    preparing,
    reads,
    records,
    settling,
    thinking,
    writes,
)

HANDLERS: list[Handler[Any, Any]] = [
    each for module in _MODULES for each in vars(module).values() if type(each) is Handler
]
