"""`jalon erase`: finds the runs, shows what will go, asks, and erases."""

import asyncio
import json
from collections.abc import Sequence
from datetime import timedelta
from functools import partial
from pathlib import Path

from ....activities.store.erasure import Erased
from ....activities.store.store import Store
from ....core.base.errors import JalonError
from ....worker.configuration import load_project
from ...client.erasing import ended_runs, erase
from ..arguments import sender
from ..commands.registration import Exit
from ..connection import connected
from ..output import say, show_either, tell
from ..terminal import read_line, someone_is_there
from ..views.text import Lines, counted, cuttable, glimpse, line, size
from .find import existing_store

_SHOWN = 20


async def erase_runs(
    config: Path | None,
    ids: Sequence[str],
    subject: str | None,
    thread: str | None,
    days: float | None,
    *,
    yes: bool,
    as_json: bool,
) -> Exit:
    if sum(each is not None for each in (ids or None, subject, thread, days)) != 1:
        raise JalonError("say what to erase in one way: by runs' ids, --subject, --thread or --days")
    project = load_project(config)
    with existing_store(config) as store:
        if subject is not None:
            find = partial(store.finder.by_subject, subject)
        elif thread is not None:
            find = partial(store.finder.by_thread, thread)
        else:
            find = partial(store.finder.by_id, ids) if days is None else partial(store.finder.by_age, timedelta(days))
        families = await asyncio.to_thread(find)
        async with connected(project) as jalon:
            runs = await ended_runs(jalon.client, families, skip_open=days is not None)
            going = await asyncio.to_thread(store.erasure.preview, runs)
            if runs and not yes:
                tell(_view(going, store, "This erases"))
                if not await _agreed():
                    say("Nothing was erased.")
                    return Exit.FAILED
                await ended_runs(jalon.client, [each for each in families if {*each.runs} <= {*runs}], skip_open=False)
            await erase(jalon.client, store, project.home, runs, sender())
        show_either(as_json, going, _view(going, store, "Erased") if runs else [line("No run is left to erase.")])
    return Exit.DONE


async def _agreed() -> bool:
    if not someone_is_there():
        raise JalonError("nothing was erased, since nobody is there to ask: give --yes")
    try:
        return (await read_line(line("Erase them for good? [y/N] › "))).lower() in ("y", "yes")
    except EOFError:
        return False


def _view(erased: Erased, store: Store, verb: str) -> Lines:
    values = f"{counted(erased.values, 'value')} ({size(erased.bytes)})"
    plans = counted(erased.cached_plans, "cached plan")
    yield line(f"{verb} {counted(len(erased.runs), 'run')}, with {values}, {plans} and their histories in Temporal:")
    for run in erased.runs[:_SHOWN]:
        listing = store.journal.listing(run)
        whole = "  (with its journal, which is of format 1)" if run in erased.removed_whole else ""
        yield cuttable(
            line((run, "bold"), whole, f"  {listing.request}" if listing and listing.request else "", indent=2)
        )
    yield from _more(len(erased.runs))
    if erased.shared:
        yield line(f"Other runs hold {counted(len(erased.shared), 'more value')} too, which stay:")
        blobs = store.values.get(each.digest for each in erased.shared[:_SHOWN])
        for each in (each for each in erased.shared if each.digest in blobs):
            yield line((each.held_by, "dim"), f"  {glimpse(json.loads(blobs[each.digest]), 60)}", indent=2)
        yield from _more(len(erased.shared))


def _more(count: int) -> Lines:
    if count > _SHOWN:
        yield line((f"and {count - _SHOWN:,} more", "dim"), indent=2)
