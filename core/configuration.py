"""What a `jalon.yaml` may say."""

import re
import shlex
from typing import Annotated, Any, Self, TypeAlias, cast

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from .data import Authored
from .settings import Agent, Duration, Options
from .tools import DEFAULT_TIMEOUT


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _server_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w-]*", name):
        raise ValueError('a server\'s name starts the names of its tools: use letters, digits, "_" and "-"')
    return name


Names: TypeAlias = Annotated[tuple[str, ...], BeforeValidator(_listed, json_schema_input_type=str | list[str])]


class McpServer(Authored):
    """A program to start (`command`) or an address to call (`url`)."""

    command: str | None = None
    """Split as a shell would split it, unless `args` is given. No shell runs it."""
    args: tuple[str, ...] | None = None
    env: dict[str, str] = Field(default={}, repr=False)
    cwd: str | None = None
    url: str | None = None
    headers: dict[str, str] = Field(default={}, repr=False)
    trusted: bool = False
    """Believe what the server says of its tools: that one only reads, or may be repeated."""
    read_only: Names = ()
    idempotent: Names = ()
    confirm: Names = ()
    timeout: Duration = DEFAULT_TIMEOUT
    """Of one call."""

    @property
    def argv(self) -> list[str]:
        return shlex.split(self.command or "") if self.args is None else [self.command or "", *self.args]

    @model_validator(mode="after")
    def _has_one_transport(self) -> Self:
        if bool(self.command and self.command.strip()) == bool(self.url):
            raise ValueError("an MCP server needs either `command` or `url`")
        if self.url and not self.url.lower().startswith(("http://", "https://")):
            raise ValueError("`url` must start with http:// or https://")
        if self.url and (self.args or self.env or self.cwd):
            raise ValueError("`args`, `env` and `cwd` go with `command`, not with `url`")
        if self.command and self.headers:
            raise ValueError("`headers` go with `url`; give a command its secrets in `env`")
        try:
            _ = self.argv
        except ValueError as error:
            raise ValueError(f"cannot split `command` ({error}): mend its quotes, or list its `args`") from error
        return self


class Configuration(Options):
    """Its options are every agent's defaults, except `model`, which is the last resort of every role."""

    models: dict[str, str] = {}
    """By role, such as `planner` or `critic`."""
    tools: Names = ()
    """Python files or modules."""
    mcp: dict[Annotated[str, AfterValidator(_server_name)], McpServer] = {}
    store: str | None = Field(default=None, repr=False)
    """A database URL, or the path of an SQLite file. By default, SQLite in the state folder."""
    workspace: str = "."
    agents: dict[str, Agent] = {}
    task_queue: Annotated[str, Field(min_length=1)] = "jalon"
    signing_key: str | None = Field(default=None, repr=False)
    """The path of a private key. By default, one is made in the state folder."""
    prompts: dict[str, str] = {}

    @field_validator("models", "tools", "mcp", "agents", "prompts", mode="before")
    @classmethod
    def _may_be_empty(cls, value: object, info: ValidationInfo) -> object:
        """YAML reads a heading whose entries are all commented out as null."""
        if info.field_name == "agents" and isinstance(value, dict):
            return {name: {} if agent is None else agent for name, agent in cast(dict[str, Any], value).items()}
        return cls.model_fields[str(info.field_name)].default if value is None else value

    def resolved_agents(self) -> dict[str, Agent]:
        """The agents with the top-level options beneath their own, or one named "default"."""
        defaults = {name: getattr(self, name) for name in self.model_fields_set & Options.model_fields.keys()}
        defaults.pop("model", None)
        return {name: Agent(**defaults).given(agent) for name, agent in (self.agents or {"default": Agent()}).items()}
