"""A run's page: its steps as they happen, its result, its cost and who decided."""

from starlette.responses import Response

from ..rendering import Paging
from ..visit import Visit


async def show(visit: Visit) -> Response:
    run = visit.run
    listing = await visit.listing(report := await run.report())
    paging, prices = Paging(len(report.steps), visit.number("page")), [each.cost for each in report.model_calls]
    return visit.page(
        "run.html",
        report=report,
        root=listing.root,
        outcome=listing.outcome,
        steps=list(report.steps.items())[paging.span],
        paging=paging,
        cost=sum(filter(None, prices)),
        unpriced=prices.count(None),
        temporal_url=run.url and (await run.locate()).url,
    )
