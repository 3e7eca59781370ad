"""What Jalon knows of a tool without being able to call it."""

import operator
import re
from datetime import timedelta

from pydantic import Field, StrictBool

from .data import Flag, Frozen, JsonObject, digest_of

DEFAULT_TIMEOUT = timedelta(minutes=10)


def wire_name(name: str) -> str:
    """Providers refuse dots, colons, slashes and long names. The digest keeps `a.b` apart from `a_b`."""
    if re.fullmatch(r"[A-Za-z_][\w-]{0,63}", name, re.ASCII):
        return name
    return f"{re.sub(r'^[^A-Za-z]|[^A-Za-z0-9-]', '_', name)[:56]}_{digest_of(name)[:6]}"


class Traits(Frozen):
    """How a tool must be treated."""

    name: str
    read_only: bool = False
    idempotent: bool = False
    confirm: bool = False
    quick: bool = False
    timeout: timedelta = DEFAULT_TIMEOUT
    has_undo: bool = False
    in_workflow: bool = False
    """A gate or a child run rather than an activity, such as `ask_user`. It is never a write."""
    from_model: bool = False
    """Its output is a model's words, so a write that uses it needs confirming."""
    trusted: StrictBool | tuple[str, ...] = Field(default=False, exclude_if=operator.not_)
    """Its whole output, or the fields of it that nobody outside can choose."""
    sensitive: tuple[str, ...] | None = Field(default=None, exclude_if=lambda names: names is None)
    """The arguments that untrusted data must not choose. By default, all."""
    outward: Flag = False
    """A read that carries its arguments outside, and is checked like a write."""
    ruled: Flag = False
    """A rule of the run's policy is about it."""

    @property
    def writes(self) -> bool:
        return not (self.read_only or self.in_workflow)


class PinnedTool(Traits):
    """A tool as a run saw it when it started: all that a workflow keeps of it."""

    digest: str


class ToolSpec(Traits):
    """A tool's whole descriptor."""

    description: str = ""
    parameters: JsonObject = {"type": "object", "properties": {}}
    returns: JsonObject | None = None
    annotations: dict[str, str] = Field(default={}, exclude_if=operator.not_)
    """The text in each parameter's `Annotated[…, "text"]`. In `parameters` it would change the digest."""
    # A run does not pin these three. They hold across runs, so every run goes by its worker's.
    once: str | None = Field(default=None, exclude_if=operator.not_)
    rate: str | None = Field(default=None, exclude_if=operator.not_)
    concurrency: int | None = Field(default=None, gt=0, strict=True, exclude_if=operator.not_)
    hints: dict[str, bool] = Field(default={}, exclude_if=operator.not_)
    """What its MCP server says of it, believed or not, to pass on to a client."""

    @property
    def described_parameters(self) -> JsonObject:
        """The parameters as a model is told of them."""
        fields: JsonObject = self.parameters.get("properties", {})
        described = {name: {"description": text} | fields[name] for name, text in self.annotations.items()}
        return self.parameters | {"properties": fields | described} if described else self.parameters

    @property
    def digest(self) -> str:
        """Covers what an approval relies on, so a reworded docstring does not strand a waiting run."""
        return digest_of(self.name, self.parameters, self.read_only, self.idempotent, self.confirm)[:16]

    def pin(self) -> PinnedTool:
        return PinnedTool(digest=self.digest, **{name: getattr(self, name) for name in Traits.model_fields})
