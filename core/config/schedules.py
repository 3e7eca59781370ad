"""A run that starts by the clock, as a configuration declares it."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from ..base.data import Authored, JsonObject


class Schedule(Authored):
    cron: Annotated[str, Field(pattern=r"\S")]
    timezone: str = "UTC"
    plan: str | None = None
    """The path of a plan file."""
    request: str = ""
    agent: str | None = None
    inputs: JsonObject = Field(default={})
    overlap: Literal["skip", "queue", "allow"] = "skip"
    """What becomes of a run that falls due while the last is still open."""

    @model_validator(mode="after")
    def _has_work(self) -> Self:
        if not (self.plan or self.request.strip()):
            raise ValueError("a schedule needs a `plan` file or a `request`")
        return self
