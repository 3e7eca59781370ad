"""What a crew file may say."""

from collections.abc import Iterable
from datetime import timedelta
from typing import Annotated, Literal, Self, TypeAlias

from pydantic import (
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)
from pydantic.alias_generators import to_camel

from ..base.data import Authored, Json, JsonObject
from ..base.limits import MAX_BUDGET
from ..base.paths import members
from ..config.settings import PRESETS, TIERS, Agent, Amount, Budget, Duration, OnFailure, Options, Tier, read_preset
from ..tree.tools import ASK_AGENT, DELEGATE_WORK
from .crewai import model_of

Process: TypeAlias = Literal["sequential", "parallel", "hierarchical", "autonomous", "graph"]
Id: TypeAlias = Annotated[str, Field(min_length=1, max_length=100)]
Unused: TypeAlias = Annotated[Json, Field(exclude=True, repr=False, description="Accepted, and not used.")]

MAX_AGENTS = 100
MAX_TASKS = 500
MAX_VISITS = 100
GOAL = "goal"
"""The id of the one task of a crew that lists none."""

_SYNONYMS = {"wall_time_seconds": "wall_time", "delegation_depth": "depth", "spawned_agents": "spawns"}


class _Part(Authored):
    model_config = ConfigDict(alias_generator=to_camel)

    verbose: Unused = None
    memory: Unused = None
    async_execution: Unused = None


class CrewBudget(Budget):
    model_config = ConfigDict(alias_generator=to_camel)

    wall_time_seconds: PositiveFloat | None = Field(default=None, allow_inf_nan=False, le=10**9)
    delegation_depth: Amount | None = None
    spawned_agents: Amount | None = None

    @model_validator(mode="after")
    def _says_each_once(self) -> Self:
        for synonym, name in _SYNONYMS.items():
            if None not in (getattr(self, synonym), getattr(self, name)):
                raise ValueError(f"{to_camel(synonym)} and {to_camel(name)} are the same limit: keep one")
        return self

    def plain(self) -> Budget:
        limits = {_SYNONYMS.get(name, name): value for name, value in self if value is not None}
        if self.wall_time_seconds:
            limits["wall_time"] = timedelta(seconds=self.wall_time_seconds)
        return Budget(**limits)


def _read_budget(value: object) -> object:
    budget = read_preset(value)
    return budget.model_dump(exclude_none=True) if type(budget) is Budget else budget


def _lowered(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


class CrewAgent(_Part):
    role: str = ""
    goal: str = ""
    backstory: str = ""
    tools: tuple[str, ...] = ()
    allow_delegation: bool = False
    """Grants `delegate_work` and `ask_agent`."""
    max_iter: PositiveInt | None = None
    model: str | None = None
    llm: str | None = None
    """The model as CrewAI names it, such as `openai/gpt-4o`."""

    allow_code_execution: Unused = None
    cache: Unused = None
    code_execution_mode: Unused = None
    date_format: Unused = None
    function_calling_llm: Unused = None
    inject_date: Unused = None
    max_execution_time: Unused = None
    max_reasoning_attempts: Unused = None
    max_retry_limit: Unused = None
    max_rpm: Unused = None
    multimodal: Unused = None
    reasoning: Unused = None
    respect_context_window: Unused = None
    use_system_prompt: Unused = None

    @model_validator(mode="after")
    def _names_one_model(self) -> Self:
        if self.model and self.llm:
            raise ValueError("llm and model are the same setting: keep one")
        return self


class Edge(Authored):
    to: tuple[str, ...]
    """None at all ends this branch."""
    when: str | None = None


def _read_edges(value: Json) -> Json:
    """A name, or a list of names, is one edge with no condition."""
    if value.__class__ is dict:
        return [value]
    if type(value) not in (list, tuple) or (value and not any(type(e) in (dict, Edge) for _, e in members(value))):
        return [{"to": value}]
    return value


class CrewTask(_Part):
    description: Annotated[str, Field(min_length=1)]
    expected_output: str = ""
    agent: str | None = None
    dependencies: tuple[str, ...] = ()
    context: tuple[str, ...] | None = None
    """Dependencies too. With this key, the task is given the output of no other task."""
    human_input: bool = False
    output: JsonObject | None = None
    """A JSON Schema."""
    next: Annotated[
        tuple[Edge, ...], BeforeValidator(_read_edges, json_schema_input_type=str | Edge | list[str] | list[Edge])
    ] = ()
    """In a graph. The first edge whose condition holds is taken."""
    max_visits: Annotated[int, Field(ge=1, le=MAX_VISITS)] = 3

    callback: Unused = None
    create_directory: Unused = None
    guardrail: Unused = None
    guardrail_max_retries: Unused = None
    markdown: Unused = None
    max_retries: Unused = None
    name: Unused = None
    output_file: Unused = None
    output_json: Unused = None
    output_pydantic: Unused = None
    tools: Unused = None

    @property
    def needs(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*self.dependencies, *(self.context or ()))))


class Crew(_Part):
    name: str = ""
    goal: str = ""
    process: Annotated[Process, BeforeValidator(_lowered)] = "sequential"
    agents: Annotated[dict[Id, CrewAgent], Field(min_length=1, max_length=MAX_AGENTS)]
    tasks: Annotated[dict[Id, CrewTask], Field(max_length=MAX_TASKS)] = {}
    manager_agent: str | None = None
    planning: bool = False
    budget: Annotated[CrewBudget, BeforeValidator(_read_budget, json_schema_input_type=str | CrewBudget)] = CrewBudget()
    tier: Tier | None = None
    model: str | None = None
    tool_calling: Literal["native", "schema"] | None = None
    gate_timeout: Duration | None = None
    message_timeout: Duration | None = None
    on_failure: OnFailure | None = None
    max_parallel: Annotated[int, Field(ge=1, le=1000)] | None = None

    @field_validator("agents", "tasks", mode="before")
    @classmethod
    def _keep_bare_names(cls, parts: Json) -> Json:
        """One with nothing after its name must not vanish."""
        return (
            {name: dict[str, Json]() if part is None else part for name, part in members(parts)}
            if type(parts) is dict
            else parts
        )

    @property
    def work(self) -> dict[str, CrewTask]:
        return self.tasks or {GOAL: CrewTask(description=self.goal)}

    @property
    def title(self) -> str:
        return self.goal or self.name or next(iter(self.work.values())).description

    @property
    def manager(self) -> str | None:
        return self.manager_agent if self.process == "hierarchical" else None

    def seen_by(self, task: str, completed: Iterable[str]) -> tuple[str, ...]:
        """The tasks whose outputs a task is given."""
        written = self.work[task]
        if self.process == "graph":
            wanted = self.work if written.context is None else written.context
            return tuple(name for name in completed if name in wanted and name != task)
        earlier = completed if self.process == "sequential" and written.context is None else ()
        return tuple(dict.fromkeys((*earlier, *written.needs)))

    def lead(self, defaults: Options, given: Options) -> Agent:
        """The settings of the crew's own run: the configuration's, then the file's, then the caller's."""
        written = {name: value for name, value in self if name in Options.model_fields and value is not None}
        written |= {"planning": "always" if self.planning else "never", "budget": self.budget.plain()}
        lead = (
            Agent(goal=self.goal, budget=PRESETS["permissive"]).given(defaults).given(Options(**written)).given(given)
        )
        if lead.budget.steps is not None:
            return lead
        # A crew is budgeted in tool calls, which its tier's steps should not cut short.
        steps = max(TIERS[lead.tier].limits.steps, min(2 * lead.limits.tool_calls, MAX_BUDGET))
        return lead.given(Options(budget=Budget(steps=steps)))

    def agent(self, name: str, lead: Agent, given: Options) -> Agent:
        written = self.agents[name]
        delegation = (DELEGATE_WORK.name, ASK_AGENT.name) if written.allow_delegation else ()
        own = {
            "role": written.role or name,
            "goal": written.goal,
            "instructions": written.backstory.strip(),
            "tools": (*written.tools, *delegation),
            "max_iterations": written.max_iter,
            "model": given.model or written.model or (written.llm and model_of(written.llm)) or lead.model,
            "on_failure": "stop",  # the crew undoes all the writes together, or none
        }
        return lead.model_copy(update=own)
