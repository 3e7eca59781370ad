"""How an activity waits without holding a worker: it fails, and Temporal tries it again."""

from datetime import timedelta

from temporalio import activity
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory

from ...core.contracts.coordination import WAITING
from ...core.coordination.limits import pause


def still_waiting(what: str, ahead: int = 0, pace: float = 0) -> ApplicationError:
    """No codec covers a failure's message, so `what` names only runs and tools."""
    delay = timedelta(seconds=pause(activity.info().attempt, ahead, pace))
    return ApplicationError(
        f"waiting for {what}", type=WAITING, next_retry_delay=delay, category=ApplicationErrorCategory.BENIGN
    )
