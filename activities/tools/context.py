"""What a tool is told about its call, and the ways in which a call can fail."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

from ...core.base.data import JsonObject
from ...core.base.errors import JalonError
from ...core.base.paths import shortened
from ..secrets import masked

_FAULTS_SHOWN = 8
_FAULT_LENGTH = 300


@dataclass(frozen=True)
class ToolContext:
    """Given to a tool or a hook that has a `ctx` parameter."""

    run_id: str = ""
    idempotency_key: str = field(default_factory=lambda: uuid4().hex)
    """The same for every attempt at one call and for its hooks, and different between calls."""
    deps: Any = None
    """The host's own objects, such as a pool or a client. Never serialised."""
    context: JsonObject = field(default_factory=dict[str, Any])
    """The caller's data, such as a user id. Hidden from models."""


class ToolError(Exception):
    """Raised by a tool to say "this did not happen" and, with `retry`, that it is worth another try."""

    def __init__(self, message: str, retry: bool = False) -> None:
        super().__init__(message)
        self.message = message
        self.retry = retry


class BadArguments(JalonError):
    """The arguments do not fit the tool, which was not called."""

    def __init__(self, tool: str, faults: Sequence[str]) -> None:
        shown = [shortened(masked(fault), _FAULT_LENGTH) for fault in faults]
        if len(shown) > _FAULTS_SHOWN:
            shown[_FAULTS_SHOWN:] = [f"and {len(faults) - _FAULTS_SHOWN} more"]
        super().__init__(f'bad arguments for "{tool}": {"; ".join(shown)}')
        self.faults = tuple(shown)


class UnusableResult(JalonError):
    """The tool returned, so a write did happen, but what it returned cannot be made JSON."""
