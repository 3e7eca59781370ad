"""A read that is repeated until a condition holds: what a step may say of that, and when the next read is due."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from ..base.data import Frozen
from ..base.errors import JalonError
from ..base.paths import Path
from ..base.tools import ToolSpec
from ..plans.plan import Step
from ..plans.references import texts_in
from .tools import DURATION_ARGUMENTS, duration_of, is_wait

DEFAULT_EVERY = timedelta(seconds=10)
DEFAULT_TIMEOUT = timedelta(hours=1)
SHORTEST_EVERY = timedelta(seconds=1)


class Poll(Frozen):
    until: str
    every: timedelta = DEFAULT_EVERY
    timeout: timedelta = DEFAULT_TIMEOUT


def poll_of(step: Step) -> Poll | None:
    """Of a valid step."""
    if step.until is None:
        return None
    written = {"every": step.every, "timeout": step.timeout}
    return Poll(until=step.until, **{key: duration_of(each) for key, each in written.items() if each is not None})


def next_pause(every: timedelta, now: datetime, ends_at: datetime) -> timedelta | None:
    """The last read is made when the time is up. None if that was this one."""
    return min(every, ends_at - now) if now < ends_at else None


def waiting_faults(step: Step, spec: ToolSpec | None) -> Iterator[tuple[Path, str]]:
    """What is wrong with a step's keys for polling, or with the duration that it gives a built-in wait."""
    for key, written in (("every", step.every), ("timeout", step.timeout)):
        if written is None:
            continue
        if step.until is None:
            advice = "put it under `args`" if is_wait(spec) and key == "timeout" else "add `until`, or remove it"
            yield (key,), f"`{key}` belongs to a poll: {advice}"
        elif fault := _duration_fault(written):
            yield (key,), f"`{key}`: {fault}"
        elif key == "every" and duration_of(written) < SHORTEST_EVERY:
            yield (key,), "`every` is at least 1 s"
    if step.until is not None and (step.tool is None or (spec and (spec.in_workflow or not spec.read_only))):
        yield ("until",), "`until` repeats its step, so it needs a read-only tool: poll in a step of its own"
    if spec and is_wait(spec):
        written = (step.args or {}).get(name := DURATION_ARGUMENTS[spec.name], 0)
        if not texts_in(written) and (fault := _duration_fault(written)):
            yield ("args", name), f"arguments of {spec.name}: {fault}"


def _duration_fault(written: object) -> str | None:
    try:
        duration_of(written)
    except JalonError as error:
        return str(error)
    return None
