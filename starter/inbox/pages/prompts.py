"""What a run's models were asked, and what they replied."""

import asyncio

from starlette.responses import Response

from ....core.reports.prompts import passages_of
from ...client.prompts import exchanges_of
from ..rendering import Paging
from ..visit import Visit

_REQUESTS_ON_A_PAGE = 10


async def show(visit: Visit) -> Response:
    run = visit.run.id
    requests = await asyncio.to_thread(lambda: [*enumerate(passages_of(exchanges_of(visit.store, run)), 1)])
    paging = Paging(len(requests), visit.number("page"), _REQUESTS_ON_A_PAGE)
    return visit.page("prompts.html", run=run, requests=requests[paging.span], paging=paging)
