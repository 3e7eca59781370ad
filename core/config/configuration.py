"""What a `jalon.yaml` may say."""

import re
import shlex
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from ..base.data import Authored, Json
from ..base.paths import members
from ..base.tools import DEFAULT_TIMEOUT
from ..specialists.settings import PanelSettings
from .approvers import Approver
from .models import OUTPUT_CHARACTERS, ModelSettings, OutputCharacters, Price
from .policy import Policy
from .schedules import Schedule
from .settings import Agent, Duration, Options, known_role


def _server_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w-]*", name):
        raise ValueError('a server\'s name starts the names of its tools: use letters, digits, "_" and "-"')
    return name


class McpServer(Authored):
    """A program to start (`command`) or an address to call (`url`)."""

    type: Literal["stdio", "http", "streamable-http", "streamableHttp", "streamable_http", "sse"] | None = None
    """Needed only for `sse`, the older protocol over HTTP."""
    command: str | None = None
    """Split as a shell would split it, unless `args` is given. No shell runs it."""
    args: tuple[str, ...] | None = None
    env: dict[str, str] = Field(default={})
    cwd: str | None = None
    url: str | None = None
    headers: dict[str, str] = Field(default={})
    trusted: bool = False
    """Believe what the server says of its tools: that one only reads, or may be repeated."""
    read_only: tuple[str, ...] = ()
    idempotent: tuple[str, ...] = ()
    confirm: tuple[str, ...] = ()
    timeout: Duration = DEFAULT_TIMEOUT
    """Of one call."""

    @property
    def argv(self) -> list[str]:
        return shlex.split(self.command or "") if self.args is None else [self.command or "", *self.args]

    @model_validator(mode="after")
    def _has_one_transport(self) -> Self:
        if bool(self.command and self.command.strip()) == bool(self.url):
            raise ValueError("an MCP server needs either `command` or `url`")
        if self.type and (self.type == "stdio") == bool(self.url):
            raise ValueError(f"`type: {self.type}` goes with `{'command' if self.url else 'url'}`: remove the `type`")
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


class ToolSettings(Authored):
    """The options of `@tool`, for a tool of another framework."""

    read_only: bool | None = None
    idempotent: bool | None = None
    confirm: bool | None = None
    quick: bool | None = None
    timeout: Duration | None = None


class Hooks(Authored):
    """Functions, each as "file.py:name" or "module:name"."""

    on_gate: str | None = None
    on_end: str | None = None


class Configuration(Options, PanelSettings):
    """Its options are every agent's defaults, except `model`, which is the last resort of every role."""

    models: dict[Annotated[str, AfterValidator(known_role)], str] = Field(default={})
    """By role, such as `planner` or `critic`."""
    model_settings: ModelSettings = Field(default={})
    """pydantic-ai's settings, such as `max_tokens`. A key that names a role holds that role's own."""
    prices: dict[str, Price] = Field(default={})
    """By a model's name, for models that genai-prices lacks."""
    output_characters: OutputCharacters = OUTPUT_CHARACTERS
    """How much of the tools' outputs one prompt may hold."""
    keep_prompts: bool = True
    """Keep each request to a model, and its reply, in the store."""
    tools: tuple[str, ...] = ()
    """Python files or modules, or "file.py:name" for one tool, a list, or a pydantic-ai agent or toolset."""
    tool_options: dict[str, ToolSettings] = Field(default={})
    """By name, for pydantic-ai and LangChain tools."""
    mcp: dict[Annotated[str, AfterValidator(_server_name)], McpServer] = Field(default={})
    store: str | None = None
    """A database URL, or the path of an SQLite file. By default JALON_STORE, else SQLite in the state folder."""
    workspace: str = "."
    agents: dict[str, Agent] = Field(default={})
    policy: Policy | None = None
    """Of every agent and crew. An agent's own is laid over it."""
    task_queue: Annotated[str, Field(min_length=1)] = "jalon"
    signing_key: str | None = None
    """The path of a private key. By default, one is made in the state folder."""
    codec: str | None = None
    """A Temporal `PayloadCodec`, or what makes one, as "file.py:name" or "module:name"."""
    hooks: Hooks = Hooks()
    approvers: dict[str, Approver] = Field(default={})
    """By name. With any, a decision counts only if one of them has signed it."""
    remind_after: Duration | None = None
    """How often `on_gate` and `notify` are repeated while a gate stays open."""
    notify: tuple[str, ...] = Field(default=(), repr=False)
    """Apprise URLs, which get a link to each gate."""
    inbox_url: Annotated[str, Field(pattern=r"^https?://\S+$")] | None = None
    """Where people reach the inbox, for that link."""
    prompts: dict[str, str] = Field(default={})
    schedules: dict[str, Schedule] = Field(default={})

    @field_validator("agents", mode="before")
    @classmethod
    def _keep_bare_names(cls, agents: Json) -> Json:
        """An agent with nothing after its name is still an agent."""
        if type(agents) is not dict:
            return agents
        return {name: Agent() if agent is None else agent for name, agent in members(agents)}

    def defaults(self) -> Options:
        """The top-level options that lie beneath every agent's own."""
        names = self.model_fields_set & Options.model_fields.keys() - {"model"}
        return Options(**{name: getattr(self, name) for name in names})

    def resolved_agents(self) -> dict[str, Agent]:
        """The agents over the defaults, or one named "default"."""
        base = Agent().given(self.defaults())
        return {name: base.given(agent) for name, agent in (self.agents or {"default": Agent()}).items()}
