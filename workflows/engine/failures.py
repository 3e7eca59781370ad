"""The ways in which a workflow's work stops short."""

from temporalio.exceptions import ApplicationError, FailureError, TimeoutError, TimeoutType

from ...core.base.data import clip
from ...core.contracts.activities import OUTAGE
from ...core.runs.calls import Refuser


class Interrupted(Exception):
    """The work in hand must not go on. The run's state says why, and what comes next."""


class PermanentFailure(Exception):
    """An activity failed for good."""


class Refusal(PermanentFailure):
    """A call must not be made."""

    def __init__(self, reason: str, *, by: Refuser) -> None:
        super().__init__(reason)
        self.by: Refuser = by


class StoreOutage(Exception):
    """An activity did nothing, because the worker could not use the run's store."""


def classify_failure(error: FailureError) -> PermanentFailure | StoreOutage:
    match cause := error.cause if error.cause and not isinstance(error, ApplicationError) else error:
        case ApplicationError() if cause.type == OUTAGE:
            return StoreOutage(clip(cause.message))
        case TimeoutError(type=TimeoutType.HEARTBEAT):
            return PermanentFailure("its worker stopped answering")
        case _:
            return PermanentFailure(clip(cause.message if isinstance(cause, FailureError) else str(cause), 8_000))
