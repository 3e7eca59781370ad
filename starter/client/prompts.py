"""Reading back what a run's models were asked."""

import json
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from ...core.base.data import JsonObject
from ...core.runs.events import ModelCalled
from ...core.runs.exchanges import ModelExchange, digests_in, restored
from .records import JournalFollower, UnknownRun

if TYPE_CHECKING:
    from ...activities.store.store import Store


def exchanges_of(store: "Store", run: str) -> list[ModelExchange]:
    """Those of the run and its children, in order."""
    if not JournalFollower(store, run).refresh():
        raise UnknownRun(run)
    runs = [run, *store.journal.children(run)]
    return sorted((exchange for each in runs for exchange in _exchanges(store, each)), key=lambda each: each.at)


def _exchanges(store: "Store", run: str) -> Iterator[ModelExchange]:
    calls = [ModelCalled(**event) for event in store.journal.events(run) if event["type"] == "model_called"]
    forms = _data(store, (call.exchange.digest for call in calls if call.exchange))
    parts = _data(store, (digest for form in forms.values() for digest in digests_in(form)))
    for call in calls:
        form = forms.get(call.exchange.digest) if call.exchange else None
        said = restored(form, parts) if form and parts.keys() >= {*digests_in(form)} else {"kept": False}
        known = {"run": run, "at": call.at, "role": call.usage.role, "model": call.usage.model, "faults": call.faults}
        yield ModelExchange.model_validate(known | said)


def _data(store: "Store", digests: Iterable[str]) -> JsonObject:
    return {digest: json.loads(blob) for digest, blob in store.values.get(digests).items()}
