"""The two lists: what waits for this person, and all runs."""

import asyncio
from collections.abc import Callable

from starlette.responses import Response

from ....activities.store.store import Store
from ....core.base.words import fold
from ....core.journal.batches import Listing
from ...client.listings import terminated
from ..rendering import PAGE_SIZE, Paging
from ..visit import Visit

_READ_AT_ONCE = 1_000
_SEARCHED_AT_ONCE = 20_000
"""How many runs one request looks through. A link then goes on among older ones."""


async def waiting(visit: Visit) -> Response:
    matches, everyone = _search(visit.asked("q")), visit.asked("for") == "anyone"
    gates = await visit.jalon.gates()
    mine = [gate for gate in gates if gate.waits_on(visit.person.name, visit.person.groups)]
    found = [
        gate
        for gate in (gates if everyone else mine)
        if matches(gate.request, gate.summary, gate.run, gate.agent, gate.requester)
    ]
    paging = Paging(len(found), visit.number("page"))
    return visit.page(
        "waiting.html",
        gates=found[paging.span],
        paging=paging,
        for_others=len(gates) - len(mine),
        query={"q": visit.asked("q"), "for": "anyone" * everyone},
    )


async def runs(visit: Visit) -> Response:
    matches, outcome = _search(visit.asked("q")), visit.asked("outcome")

    cut = {each.id: each async for each in terminated(visit.jalon, visit.store)}

    def wanted(recorded: Listing) -> Listing | None:
        run = cut.get(recorded.id, recorded)
        return run if outcome in ("", run.outcome) and matches(run.request, run.id, run.agent, run.requester) else None

    found, older = await asyncio.to_thread(_scan, visit.store, wanted, start := visit.number("from"))
    query = {"q": visit.asked("q"), "outcome": outcome}
    return visit.page("runs.html", runs=found, start=start, older=older, query=query)


def _search(typed: str) -> Callable[..., bool]:
    """Every word must be somewhere, whatever its case and accents."""
    words = fold(typed).split()

    def matches(*texts: str | None) -> bool:
        return not words or all(map(fold(" ".join(filter(None, texts))).__contains__, words))

    return matches


def _scan(store: Store, wanted: Callable[[Listing], Listing | None], start: int) -> tuple[list[Listing], int]:
    """A page of runs, and where the next begins: 0 if there is none."""
    found: list[Listing] = []
    position, size = start, PAGE_SIZE + 1
    while position < start + _SEARCHED_AT_ONCE:
        read = store.journal.listings(limit=size, offset=position)
        for run in map(wanted, read):
            if run:
                if len(found) == PAGE_SIZE:
                    return found, position
                found.append(run)
            position += 1
        if len(read) < size:
            return found, 0
        size = _READ_AT_ONCE
    return found, position
