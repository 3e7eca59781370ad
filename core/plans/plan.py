"""A plan, the same whether a person or a planner wrote it."""

from typing import Literal

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from ..base.data import Authored, Frozen, Json, JsonObject
from ..base.paths import Path
from ..config.settings import GateTiming, OnFailure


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
    until: str | None = None
    """A condition on its `output`. The read is repeated, `every` so often, until that holds or its `timeout` is up."""
    every: str | int | float | None = None
    timeout: str | int | float | None = None


class Source(Frozen):
    """How a plan was typed. A client reads the file, but only a worker knows the tools that make sense of it."""

    file: str | None = None
    lines: tuple[tuple[Path, int], ...] = ()
    spellings: tuple[tuple[Path, str], ...] = ()
    """Of the arguments that would not print back as typed, such as `007`."""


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
    source: SkipJsonSchema[Source | None] = Field(default=None, repr=False, exclude_if=lambda source: source is None)
