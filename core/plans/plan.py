"""A plan, the same whether a person or a planner wrote it."""

from typing import Literal

from pydantic import Field

from ..data import Authored, Json, JsonObject
from ..settings import GateTiming, OnFailure


class Step(Authored):
    """A tool call or, with no tool, a question that the model answers itself."""

    id: str
    tool: str | None = None
    description: str = ""
    args: JsonObject | None = None
    depends_on: tuple[str, ...] = ()
    when: str | None = None
    for_each: str | list[Json] | None = None
    output: JsonObject | None = None
    on_error: Literal["fail", "continue"] = "fail"


class Plan(Authored):
    goal: str = ""
    inputs: JsonObject = {}
    """Defaults for `{{input.NAME}}`, which a run's own inputs override."""
    steps: tuple[Step, ...]
    result: Json = None
    """By default, the last step's output."""
    continues: bool = Field(default=False, alias="continue")
    """This plan is a stage: the planner sees its outputs and writes the next."""
    gate: GateTiming | None = None
    on_failure: OnFailure | None = None
    eager: bool | None = None
