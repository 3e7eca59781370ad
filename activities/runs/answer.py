"""Wording a run's answer once its work is done."""

from ...core.contracts.model_calls import WORD_ANSWER, AnswerInput, ModelCallResult
from ...core.runs.answers import not_done, result_is_stale
from ...core.runs.events import Answered, Concluded
from ..models.answer import word_answer
from ..runtime.context import ActivityContext
from ..runtime.handler import serves
from .drafting import drafting
from .model_calls import call_model
from .snapshot import RunSnapshot


@serves(WORD_ANSWER)
async def word(context: ActivityContext, task: AnswerInput) -> ModelCallResult:
    now = await RunSnapshot.of(context)
    prompt_context = await now.prompt_context(with_steps=True)
    missing = [*map(str, not_done(now.state)), *filter(None, [task.failure])]

    def read(text: str) -> ModelCallResult:
        value = context.keep(text)
        corrected = (Concluded(result=value),) if result_is_stale(now.state) and not task.failure else ()
        return ModelCallResult(events=(*corrected, Answered(text=value)))

    role = "direct" if now.state.direct else "planner"
    model = now.state.setup.models.get(role)
    async with drafting(context, now.state) as so_far:
        result = await call_model(
            context,
            task,
            role,
            model,
            lambda line, past: word_answer(line, prompt_context, missing, past),
            read,
            so_far,
        )
    if result.exhausted:  # The work is done, so the run must not end as if it had been cut short.
        return ModelCallResult(tries=result.tries, error=f"the budget's `{result.exhausted}` is spent")
    return result
