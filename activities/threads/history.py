"""Choosing as much of a thread's history as a run has room for, and putting it in words for a model."""

from collections.abc import Sequence

from ...core.base.errors import JalonError
from ...core.journal.batches import Listing
from ...core.kinds import read_event
from ...core.runs.state import RunState
from ...core.threads.history import Exchange, History, Part, exchange_of
from ..models.conversation import tokens_in
from ..models.excerpts import excerpt
from ..runtime.context import ActivityContext, blocking
from ..store.errors import StoreUnavailable

_LEAST_CHARACTERS = 40
_SHARE_OF_BUDGET = 8
"""Each model call of a run is sent the history again, so it may take only one such part of the run's tokens."""


async def history_within(context: ActivityContext, state: RunState, runs: Sequence[Listing]) -> History | None:
    """Of `runs`, which come newest first. The newest is cut to fit, and an older one fits whole or is left out."""
    room, tokens = state.setup.options.history_tokens, state.ledger.limits.tokens
    room = room if tokens is None else min(room, tokens // _SHARE_OF_BUDGET)
    characters, kept, is_cut = room, list[Exchange](), False
    for run in runs if room else ():
        if run.id == state.id or not (exchange := await blocking(_read, context, run.id)):
            continue
        while (size := tokens_in(await _in_words(context, exchange, characters))) > room:
            if kept or (characters := characters // 2) < _LEAST_CHARACTERS:
                break
        if is_cut := size > room:
            break
        kept.append(exchange)
        room -= size
    exchanges = tuple(sorted(kept, key=lambda each: each.joined_at))
    return History(exchanges=exchanges, characters=characters, is_cut=is_cut) if kept else None


async def history_in_words(context: ActivityContext, state: RunState, *, trusted_only: bool = False) -> str:
    if state.thread is None or state.thread.history is None:
        return ""
    history = History.model_validate(await context.load(state.thread.history))
    texts = [await _in_words(context, each, history.characters, trusted_only) for each in history.exchanges]
    return "\n".join(["[cut: earlier messages]"] * history.is_cut + texts)


def _read(context: ActivityContext, run: str) -> Exchange | None:
    return exchange_of(run, map(read_event, context.store.journal.events(run)))


async def _in_words(context: ActivityContext, exchange: Exchange, characters: int, trusted_only: bool = False) -> str:
    return "\n".join([await _line(context, part, characters, trusted_only) for part in exchange.parts])


async def _line(context: ActivityContext, part: Part, characters: int, trusted_only: bool) -> str:
    """One line, so that no text can pass for another part."""
    if part.value is None:
        return f"- {part.label}"
    if trusted_only and part.origins:
        return f"- {part.label}: (hidden, since it is untrusted)"
    try:
        text = " ".join(excerpt(await context.load(part.value), characters).splitlines())
    except StoreUnavailable:
        raise
    except JalonError:  # pruned or erased
        text = "(no longer stored)"
    return f"- {part.label}: {text}"
