"""`jalon cache` and `jalon store`: what the store keeps besides journals, and freeing it."""

from datetime import timedelta
from typing import Annotated

from typer import Option

from .options import ConfigOption, JsonFlag
from .registration import command, group, subgroup

app = group()
cache = subgroup(app, "cache", "Look at and empty the cache of plans.", "Records")
storage = subgroup(app, "store", "Free the space that old runs take.", "Records")

_MAX_DAYS = 36_500


@command(cache)
def stats(config: ConfigOption = None, as_json: JsonFlag = False) -> None:
    """Count the cached plans, their hits and their size."""
    from ....core.plans.cache import CacheStats
    from ..actions.find import opened_store
    from ..output import show_either
    from ..views.text import counted, dotted, line, size

    with opened_store(config) as store:
        found = store.cache.stats() if store.exists() else CacheStats(entries=0, hits=0, bytes=0)
    show_either(
        as_json, found, [line(dotted(counted(found.entries, "plan"), counted(found.hits, "hit"), size(found.bytes)))]
    )


@command(cache, name="list")
def list_plans(config: ConfigOption = None, as_json: JsonFlag = False) -> None:
    """List the cached plans, the most recently used first."""
    from ..actions.find import opened_store
    from ..output import say, show_either
    from ..views.records import cache_view

    with opened_store(config) as store:
        entries = store.cache.entries() if store.exists() else []
    if entries or as_json:
        show_either(as_json, entries, cache_view(entries))
    else:
        say("No plan is cached.")


@command(cache)
def clear(config: ConfigOption = None, as_json: JsonFlag = False) -> None:
    """Remove every cached plan."""
    from ..actions.find import opened_store

    with opened_store(config) as store:
        _show_removed(store.cache.clear() if store.exists() else 0, as_json)


@command(cache)
def evict(
    days: Annotated[float, Option(metavar="N", min=0, max=_MAX_DAYS, help="How long a plan has gone unused.")] = 7,
    config: ConfigOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Remove the plans that have not been used lately."""
    from ..actions.find import opened_store

    with opened_store(config) as store:
        _show_removed(store.cache.evict(timedelta(days=days)) if store.exists() else 0, as_json)


@command(storage)
def prune(
    days: Annotated[float, Option(metavar="N", min=0, max=_MAX_DAYS, help="How long ago a run ended.")],
    config: ConfigOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Free the large values and undo records of runs that have ended. Their journals stay, and still verify."""
    from ....activities.store.store import Pruned
    from ....activities.tools.files.records import remove_records
    from ....worker.configuration import load_project
    from ..actions.find import opened_store
    from ..output import show_either
    from ..views.text import counted, line, size

    project, age, freed = load_project(config), timedelta(days=days), Pruned(runs=0, values=0, bytes=0)
    with opened_store(project) as store:
        if store.exists():
            records = remove_records(project.home, store.values.is_done_with(age))
            freed = store.values.prune(age).model_copy(update={"undo_records": records})
    words = f"Freed {size(freed.bytes)}: {counted(freed.values, 'value')} of {counted(freed.runs, 'run')}."
    words += f" Removed {counted(freed.undo_records, 'undo record')} of the file tools." if freed.undo_records else ""
    show_either(as_json, freed, [line(words)])


def _show_removed(count: int, as_json: bool) -> None:
    from ..output import show_either
    from ..views.text import counted, line

    show_either(as_json, {"removed": count}, [line(f"Removed {counted(count, 'cached plan')}.")])
