"""Holding the runs of a store to their digests, and to Jalon's guarantees."""

import hashlib
import re
from collections.abc import Iterator

from ...core.base.data import JsonObject, to_json
from ...core.base.errors import JalonError
from ...core.journal.verification import Verification
from ...core.runs.guarantees import Breach, breaches, is_checked
from ...core.runs.signed_guarantees import ApproverKeys
from .journal import Journal
from .keys import PublicKeys
from .store import Store

_PAGE = 2_000
_DIGEST = re.compile(r'"digest":"([0-9a-f]{64})"')


def verify_run(store: Store, run: str, keys: PublicKeys) -> Verification:
    """Its journal, and then the values that its entries name. One that is missing may have been pruned."""
    chain, unchecked = store.journal.verify(run, keys), 0
    for entry in store.journal.entries(run) if chain.readable else ():
        for digest in set(_DIGEST.findall(to_json(entry.event))):
            try:
                blob = store.values.get([digest]).get(digest)
            except JalonError:  # no codec here can decode it
                unchecked += 1
                break
            if blob is not None and hashlib.sha256(blob).hexdigest() != digest:
                problem = f"the stored value {digest[:12]} that it names does not match its digest: it was edited"
                return Verification(run=run, entries=entry.seq - 1, first_bad=entry.seq, problem=problem)
    return chain.model_copy(update={"unchecked": chain.unchecked + unchecked})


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
