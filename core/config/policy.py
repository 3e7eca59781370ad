"""What a `policy` may say."""

from collections.abc import Callable
from fnmatch import fnmatchcase
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import Field, PositiveInt, StrictBool, model_validator
from pydantic.json_schema import SkipJsonSchema

from ..base.data import Authored

Decision: TypeAlias = Literal["allow", "ask", "deny"]
OnUntrusted: TypeAlias = Literal["ask", "deny"]


class Rule(Authored):
    """Decides the calls of a tool for which a condition holds."""

    tool: Annotated[str, Field(min_length=1)]
    """A name, or a pattern such as `db.drop_*`."""
    when: str | None = None
    """Over `args`, `context`, `agent` and `calls`. With neither this nor `function`, the rule matches every call."""
    function: str | SkipJsonSchema[Callable[..., Any]] | None = None
    """In place of `when`: a function, or its "file.py:name", that returns whether the rule matches."""
    then: Decision
    name: str | None = None
    """What gates and journals call it. By default, its number."""
    reason: str | None = None
    """Told to the person who is asked, or to the model that is denied."""
    approvers: tuple[str, ...] = ()
    """The groups or people who may approve."""
    quorum: PositiveInt = 1
    not_requester: bool = False

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.when is not None and self.function is not None:
            raise ValueError("a rule has `when` or `function`: keep one")
        if self.then != "ask" and (self.approvers or self.quorum > 1 or self.not_requester):
            raise ValueError("`approvers`, `quorum` and `not_requester` go with `then: ask`")
        return self

    def is_about(self, tool: str) -> bool:
        return fnmatchcase(tool, self.tool)


class ToolPolicy(Authored):
    """The options of `@tool`, for a tool that you did not write."""

    trusted: StrictBool | tuple[str, ...] | None = None
    sensitive: tuple[str, ...] | None = None
    outward: bool | None = None


class Policy(Authored):
    """Which calls need a person, and which are never made."""

    lock_tier: bool = False
    """A caller may choose a stricter tier or budget than the agent's, and never a looser one."""
    untrusted: OnUntrusted | None = None
    """What becomes of a write that untrusted data chose or filled in. By default its origins are only shown."""
    hide_untrusted: bool = False
    """The planner can refer to untrusted fields, and cannot read them."""
    rules: tuple[Rule, ...] = ()
    """The first that matches decides. With none, the tier does."""
    tools: dict[str, ToolPolicy] = {}
    """By name or pattern."""

    def over(self, general: "Policy | None") -> "Policy":
        """An agent's policy, laid over the top-level one."""
        if general is None:
            return self
        own = {name: getattr(self, name) for name in self.model_fields_set}
        return general.model_copy(
            update=own | {"rules": self.rules + general.rules, "tools": general.tools | self.tools}
        )
