"""What a client sends to retry a run."""

import asyncio
from contextlib import suppress
from typing import TYPE_CHECKING

from pydantic import ValidationError

from ...activities.store.errors import StoreUnavailable
from ...core.base.data import JsonObject
from ...core.base.errors import JalonError, faults_of
from ...core.config.settings import Budget
from ...core.contracts.workflows import Request
from ...core.kinds import AnyRunState, read_event
from ...core.reports.report import Report
from ...core.retries.refusals import stands_in, why_not

if TYPE_CHECKING:
    from ...activities.store.store import Store


async def retry_request(
    store: "Store | None", report: Report, from_step: str | None, budget: Budget | JsonObject | str | None
) -> Request:
    """Refuses what the retry itself would, as far as the client can tell, so that its one id is not spent on that."""
    if not report.ended:
        raise JalonError(f'run "{report.id}" has not ended: wait for it, or cancel it first')
    if report.status == "completed" or report.kind == "ask":
        raise JalonError(
            f'run "{report.id}" is a {report.status} {report.kind}, which has nothing to retry: start another'
        )
    with suppress(StoreUnavailable):
        if store and store.exists() and (reason := await asyncio.to_thread(why_no_retry, store, report.id, from_step)):
            raise JalonError(reason)
    options = {} if budget is None else {"budget": budget}
    try:
        return Request.model_validate({"retry": {"run": report.id, "from_step": from_step}, "options": options})
    except ValidationError as error:
        raise JalonError(f"cannot retry the run: {faults_of(error)}") from None


def why_no_retry(store: "Store", run: str, from_step: str | None) -> str | None:
    state = AnyRunState(run, map(read_event, store.journal.events(run)))
    return why_no_retry(store, earlier, from_step) if (earlier := stands_in(state)) else why_not(state, from_step)
