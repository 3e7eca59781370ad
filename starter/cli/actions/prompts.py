"""`jalon show --prompts`."""

from pathlib import Path

from ...client.prompts import exchanges_of
from ..output import show_either
from ..views.prompts import prompts_view
from .find import existing_store


def show_prompts(run: str, config: Path | None, *, as_json: bool) -> None:
    with existing_store(config) as store:
        exchanges = exchanges_of(store, run)
    show_either(as_json, exchanges, prompts_view(run, exchanges))
