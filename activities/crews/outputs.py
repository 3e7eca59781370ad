"""What is made of a task's output: data that fits its schema, and the choice of the next tasks."""

import re

from pydantic_core import from_json

from ...core.base.data import Json, JsonObject
from ...core.base.errors import JalonError
from ...core.contracts.activities import Events
from ...core.contracts.crews import TAKE_EDGE, TYPE_OUTPUT, TaskInput
from ...core.contracts.model_calls import ModelCallResult
from ...core.crews.events import EdgeTaken, OutputTyped
from ...core.crews.graph import choose
from ..models.excerpts import excerpt
from ..models.gateway import conforming
from ..models.prompt_context import paragraphs, section
from ..runs.model_calls import call_model
from ..runtime.context import ActivityContext
from ..runtime.handler import serves
from ..tools.threads import computed
from .tasks import TaskSnapshot, load_output

_FENCED = re.compile(r"```(?:json)?\n(.*)```", re.DOTALL)


@serves(TYPE_OUTPUT)
async def type_output(context: ActivityContext, about: TaskInput) -> ModelCallResult:
    """A model is asked only if the agent did not answer with JSON that fits."""
    task = await TaskSnapshot.of(context, about)
    output, schema = await load_output(context, task.record.output), task.written.output or {}

    def read(data: Json) -> ModelCallResult:
        return ModelCallResult(events=(OutputTyped(task=about.task, output=context.keep(data)),))

    try:
        return read(await computed(lambda: _as_data(output, schema)))
    except (JalonError, ValueError) as error:
        if not (model := task.now.state.setup.models.get("step")):
            return ModelCallResult(error=f"{error}, and no model is set for the step role")
    system = context.resources.models.prompts.typing
    question = paragraphs(
        task.wording, section("Output", excerpt(output, context.resources.models.output_characters) or "(nothing)")
    )
    return await call_model(
        context, about, "step", model, lambda line, past: line.structured(system, question, schema, past), read
    )


def _as_data(output: Json, schema: JsonObject) -> Json:
    if not isinstance(output, str):
        return conforming(output, schema)
    fenced = _FENCED.fullmatch(output.strip())
    try:
        data = from_json(fenced[1] if fenced else output, allow_inf_nan=False)
    except ValueError:
        data = output.strip()
    return conforming(data, schema)


@serves(TAKE_EDGE)
async def take_edge(context: ActivityContext, about: TaskInput) -> Events:
    task = await TaskSnapshot.of(context, about)
    output = await load_output(context, task.record.output)
    choice = await computed(lambda: choose(task.written, output, task.record.visits, task.now.inputs))
    return Events(events=(EdgeTaken(task=about.task, **choice._asdict()),))
