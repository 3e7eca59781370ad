"""Finds a project's store and its runs, creating nothing and starting no server."""

from collections.abc import Awaitable, Callable, Generator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar, get_args

from ....activities.store.store import Store
from ....core.base.errors import JalonError, did_you_mean
from ....core.journal.batches import Listing
from ....core.reports.report import Report
from ....core.runs.events import Status
from ....worker.configuration import Project, load_project
from ...client.records import JournalFollower, Records, UnknownRun
from ..output import say

if TYPE_CHECKING:
    from ...client.jalon import Jalon

Found = TypeVar("Found")

_STATUSES: list[str] = [name for group in get_args(Status) for name in get_args(group)]


@contextmanager
def opened_store(config: Path | Project | None) -> Generator[Store]:
    """Ask `exists()` first: any other call makes the database."""
    project = config if isinstance(config, Project) else load_project(config)
    with closing(project.store()) as store:
        yield store


@contextmanager
def existing_store(config: Path | None) -> Generator[Store]:
    with opened_store(config) as store:
        if not store.exists():
            raise JalonError(f"nothing has run here: there is no {store.describe()}. Name a project with --config")
        yield store


def ended_report(project: Project, run: str) -> Report | None:
    """The report, if the store has all of the run."""
    with opened_store(project) as store:
        follower = JournalFollower(store, run)
        return follower.report() if follower.refresh() and follower.state.ended else None


async def find_report(project: Project, run: str) -> Report:
    if report := ended_report(project, run) or await _from_temporal(project, lambda jalon: jalon.get(run).report()):
        return report
    with opened_store(project) as store:
        return Records(store).report(run)


async def find_runs(project: Project, status: str | None, limit: int) -> list[Listing]:
    if status is not None and status not in _STATUSES:
        raise JalonError(f'unknown status "{status}"{did_you_mean(status, _STATUSES)}: choose {", ".join(_STATUSES)}')
    with opened_store(project) as store:
        return await _from_temporal(project, lambda jalon: jalon.list(status, limit)) or Records(store).list(
            status, limit
        )


async def _from_temporal(project: Project, ask: Callable[["Jalon"], Awaitable[Found]]) -> Found | None:
    """Only Temporal knows of a run that no worker has met, or that was terminated. None if it cannot say."""
    from ...server import LocalServer
    from ..connection import connected, is_local

    if is_local() and not LocalServer(project.home).status():
        return None
    try:
        async with connected(project) as jalon:
            if jalon.store and not jalon.store.exists():
                jalon.store = None
            return await ask(jalon)
    except UnknownRun:
        return None
    except JalonError as error:
        say(("warning: ", "bold yellow"), f"only the store was read: {error}")
        return None
