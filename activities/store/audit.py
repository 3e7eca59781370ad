"""Holding the runs of a store to Jalon's guarantees."""

from collections.abc import Iterator

from ...core.base.data import JsonObject
from ...core.runs.guarantees import Breach, breaches, is_checked
from ...core.runs.signed_guarantees import ApproverKeys
from .journal import Journal

_PAGE = 2_000


def tree_breaches(journal: Journal, root: str, approvers: ApproverKeys | None = None) -> list[Breach] | None:
    """Of a run and the runs under it. None if it began before its journal recorded what the checks need."""
    if not is_checked(journal.events(root, 0, 1)):
        return None
    runs = [root, *journal.children(root)]
    return breaches({run: _events(journal, run) for run in runs}, approvers)


def _events(journal: Journal, run: str) -> Iterator[JsonObject]:
    start = 0
    while page := journal.events(run, start, _PAGE):
        yield from page
        start += len(page)
