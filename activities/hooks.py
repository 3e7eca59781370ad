"""Calling the host's `on_gate` and `on_end`."""

import asyncio
import json
import logging
from collections.abc import Callable, Mapping
from typing import Any

from temporalio import activity
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory

from ..core.contracts.hooks import CALL_HOOK, ON_END, ON_GATE, News
from ..core.contracts.operations import Nothing
from ..core.data import Json, digest_of
from ..core.runs.events import GateOpened, read_event
from ..core.runs.report import GateReport, Report, gate_report, report_of
from ..core.runs.state import RunState
from ..core.values import Value
from .job import Job, blocking
from .serving import serves
from .tools.functions import Function

TRIES = 4
TIMEOUT_SECONDS = 10

_logger = logging.getLogger("jalon.hooks")


def checked_hooks(hooks: Mapping[str, Callable[..., Any] | None]) -> dict[str, Function]:
    """Refuses at start-up a hook that could not be called."""
    functions = {name: Function(hook, name) for name, hook in hooks.items() if hook}
    for name, function in functions.items():
        if len(function.parameters) != 1:
            subject = "gate" if name == ON_GATE else "report"
            raise function.mistake(f"it must take the {subject}, and may take `ctx`: def {name}(ctx, {subject})")
    return functions


@serves(CALL_HOOK)
async def call_hook(job: Job, news: News) -> Nothing:
    name = ON_GATE if news.gate else ON_END
    if job.run.id != job.run.root or not (hook := job.site.hooks.get(name)):
        return Nothing()
    subject = await blocking(_subject, job, news)
    ctx = job.context(digest_of(job.run.id, job.run.origin, news.gate)[:32])
    try:
        async with asyncio.timeout(TIMEOUT_SECONDS):
            await hook(ctx, dict.fromkeys(hook.parameters, subject))
    except Exception as error:
        if activity.info().attempt < TRIES:  # Temporal's retry leaves the worker's slot free meanwhile
            raise ApplicationError(f"{name} failed", category=ApplicationErrorCategory.BENIGN) from error
        _logger.exception("%s failed %d times for run %s, and is not called again", name, TRIES, job.run.id)
    return Nothing()


def _subject(job: Job, news: News) -> GateReport | Report:
    """A gate is given as it opened, even if it has been answered since."""

    def read(value: Value) -> Json:
        if value.inline:
            return value.data
        blob = job.site.shelf.blob(value.digest) or job.store.values.get([value.digest]).get(value.digest)
        return json.loads(blob) if blob else value.placeholder()

    events = map(read_event, job.store.journal.events(job.run.id))
    if news.gate is None:
        return report_of(RunState(job.run.id, events), read)
    return next(gate_report(e.gate, read) for e in events if isinstance(e, GateOpened) and e.gate.id == news.gate)
