"""Which runs cannot be retried, and why."""

from ..base.errors import did_you_mean
from ..base.paths import listed
from ..kinds import AnyRunState


def stands_in(state: AnyRunState) -> str | None:
    """For a retry that ended before it had taken anything over: the run whose work is still to be gone on with."""
    return state.started.retry.run if state.started.retry and not state.retry.carried_over else None


def why_not(state: AnyRunState, from_step: str | None) -> str | None:
    """Of a run that is over."""
    run, started = f'run "{state.id}"', state.started
    if started.root:
        return f'{run} is a part of "{started.root}": retry that run'
    if state.ended and state.ended.status == "completed":
        return f"{run} has completed, so nothing is left to retry: start a new run"
    if started.kind == "ask":
        return f"{run} is a question, which writes nothing: ask it again"
    if started.setup.outside:  # a retry would not know of the calls that its agent has sent since
        return f"{run} came from an agent outside Jalon: have that agent send it again"
    if started.setup.brief is None:
        return f"{run} never began, so there is nothing to go on from: start a new run"
    if started.asked is None:
        return f"{run} was started by release 0.1, which did not record its context: start a new run for what is left"
    kind, names = ("task", state.crew.tasks) if state.crew else ("step", state.steps)
    if from_step is not None and from_step not in names:
        return f'{run} has no {kind} "{from_step}"{did_you_mean(from_step, names) or f": it has {listed(names)}"}'
    return None
