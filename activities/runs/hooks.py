"""Calling the host's `on_gate` and `on_end`, and sending what `notify` sends."""

import asyncio
import json
import logging
from collections.abc import Callable, Mapping
from typing import Any

from temporalio import activity
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory

from ...core.base.data import Json, digest_of
from ...core.base.values import Value
from ...core.contracts.activities import Nothing
from ...core.contracts.hooks import CALL_HOOK, ON_GATE, HookInput
from ...core.kinds import AnyRunState, read_event
from ...core.reports.gates import GateReport, gate_report
from ...core.reports.report import Report, report_of
from ..calls.binding import explained
from ..runtime.context import ActivityContext, blocking
from ..runtime.handler import serves
from ..secrets import unless_secret
from ..tools.functions import Function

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
async def call_hook(context: ActivityContext, task: HookInput) -> Nothing:
    name, hook = task.name, context.resources.hooks.get(task.name)
    if context.run.id != context.run.root or not (hook or task.notify is not None):
        return Nothing()
    subject = await blocking(_subject, context, task)
    occasion = (task.gate, task.reminder) if task.reminder else (task.gate,)
    ctx = context.tool_context(digest_of(context.run.id, context.run.origin, *occasion)[:32])
    try:
        async with asyncio.timeout(TIMEOUT_SECONDS):
            await (hook(ctx, dict.fromkeys(hook.parameters, subject)) if hook else _notify(context, task, subject))
    except Exception as error:
        if activity.info().attempt < TRIES:  # Temporal's retry leaves the worker's slot free meanwhile
            raise ApplicationError(f"{name} failed", category=ApplicationErrorCategory.BENIGN) from unless_secret(error)
        words = "%s failed %d times for run %s, and is not called again: %s"
        _logger.error(words, name, TRIES, context.run.id, explained(error), exc_info=unless_secret(error))
    return Nothing()


async def _notify(context: ActivityContext, task: HookInput, gate: GateReport | Report) -> None:
    assert isinstance(gate, GateReport) and task.notify is not None
    notifier = context.resources.notifier
    message = notifier.message(context.run.id, gate.id, gate.kind, is_reminder=bool(task.reminder))
    await blocking(notifier.send, task.notify, *message)


def _subject(context: ActivityContext, task: HookInput) -> GateReport | Report:
    """A gate is given as it opened, or as it stood at the reminder, even if it has been answered since."""

    def read(value: Value) -> Json:
        if value.inline:
            return value.data
        blob = context.resources.value_cache.blob(value.digest) or context.store.values.get([value.digest]).get(
            value.digest
        )
        return json.loads(blob) if blob else value.placeholder()

    events = map(read_event, context.store.journal.events(context.run.id))
    if task.gate is None:
        return report_of(AnyRunState(context.run.id, events), read)
    state = AnyRunState(context.run.id)
    while task.gate not in state.gates or state.gates[task.gate].reminders != task.reminder:
        state.apply(next(events))
    return gate_report(state.gates[task.gate], state.writes, read)
