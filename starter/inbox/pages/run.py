"""A run's page: its steps as they happen, its result, its cost, who decided, and its retry."""

import asyncio

from starlette.responses import RedirectResponse, Response

from ....core.retries.links import retry_id
from ...client.listings import recorded_listing
from ...client.retrying import why_no_retry
from ..rendering import Paging, address
from ..visit import Visit


async def show(visit: Visit) -> Response:
    run = visit.run
    listing = await visit.listing(report := await run.report())
    paging, prices = Paging(len(report.steps), visit.number("page")), [each.cost for each in report.model_calls]
    stopped_short = report.ended and report.status != "completed" and report.kind != "ask" and not listing.root
    return visit.page(
        "run.html",
        report=report,
        root=listing.root,
        outcome=listing.outcome,
        may_retry=stopped_short and not await asyncio.to_thread(why_no_retry, visit.store, report.id, None),
        retry=stopped_short and await recorded_listing(visit.store, retry_id(report.id)),
        steps=list(report.steps.items())[paging.span],
        paging=paging,
        cost=sum(filter(None, prices)),
        unpriced=prices.count(None),
        temporal_url=run.url and (await run.locate()).url,
    )


async def retry(visit: Visit) -> Response:
    again = await visit.run.retry(signer=visit.sender["signer"])
    return RedirectResponse(address(visit.request, "runs", again.id), 303)
