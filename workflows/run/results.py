"""What a run has to show for its work: the plan's result, and an answer in words."""

from collections.abc import Sequence

from ...core.base.data import clip
from ...core.base.values import Value
from ...core.contracts.calls import CONCLUDE
from ...core.contracts.model_calls import WORD_ANSWER, AnswerInput
from ...core.runs.activity_inputs import scope_of
from ...core.runs.answers import plain_result, result_is_stale
from ...core.runs.events import Answered, Concluded, Warned
from ...core.runs.steps import NULL
from ..engine.activity_runner import ActivityRunner
from ..engine.event_log import EventLog
from ..engine.failures import PermanentFailure
from ..engine.model_calls import ModelCaller


def report_absent_fields(log: EventLog, place: str, faults: Sequence[str]) -> None:
    """A planner has guessed a field's name, so its step fails. A person may mean it, and is only warned."""
    if faults and log.state.revisions[-1].origin in ("planner", "cache"):
        raise PermanentFailure("; ".join(faults))
    for fault in faults:
        if (text := clip(f"{place}: {fault}")) not in log.state.warnings:
            log.record(Warned(text=text))


async def conclude(activities: ActivityRunner) -> None:
    """Raises PermanentFailure if the plan's result cannot be made."""
    log, state = activities.log, activities.log.state
    outline = state.outline
    assert outline
    if result_is_stale(state):
        return log.record(Concluded(result=Value.of(plain_result(state))))
    if outline.result_sources is None:
        return log.record(Concluded(result=state.steps[outline.last].value if outline.last else NULL))
    made = await activities.execute(CONCLUDE, scope_of(state, outline.result_sources), local=True)
    report_absent_fields(log, "the result", made.absent_fields)
    log.record(Concluded(result=made.value))


async def answer(log: EventLog, models: ModelCaller, failure: str = "") -> None:
    """A run whose work is done never fails for want of words."""
    state = log.state
    assert state.outline
    written_after_the_work = not (state.nodes or state.outline.result_sources or result_is_stale(state))
    if written_after_the_work and not failure:
        log.record(Answered(text=state.result))
    elif error := (await models.call(WORD_ANSWER, AnswerInput(failure=clip(failure)))).error:
        log.record(Answered(), Warned(text=clip(f"no model could word the answer: {error}")))
