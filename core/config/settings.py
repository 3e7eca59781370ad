"""An agent's settings, and the tiers and budget presets that they name."""

import re
from datetime import timedelta
from typing import Annotated, Literal, NamedTuple, TypeAlias

from pydantic import BeforeValidator, Field, PositiveInt

from ..base.budget import Limits
from ..base.data import Authored
from ..base.errors import did_you_mean
from ..base.limits import MAX_BUDGET, MAX_DAYS
from .policy import Policy

Tier: TypeAlias = Literal["assisted", "supervised", "bounded_autonomous", "long_autonomous"]
Planning: TypeAlias = Literal["auto", "always", "never"]
GateTiming: TypeAlias = Literal["plan", "first_write"]
OnFailure: TypeAlias = Literal["stop", "undo"]
MODEL_ROLES = ("planner", "critic", "step", "direct", "router", "synthesis")

_SPAN = re.compile(r"(\d+(?:\.\d+)?) *(?:(s)(?:ec|econd)?|(m)(?:in|inute)?|(h)(?:r|our)?|(d)(?:ay)?)?s?")
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


def _read_span(value: object) -> object:
    if not isinstance(value, str) or value.startswith("P"):  # ISO 8601, which pydantic reads and writes
        return value
    if value.endswith("ms") or not (match := _SPAN.fullmatch(value.strip().lower())):
        raise ValueError(f'"{value}" is not a duration: write seconds, or "90s", "5 min", "2h" or "3 days"')
    return float(match[1]) * _SECONDS[next(filter(None, match.groups()[1:]), "s")]


Duration: TypeAlias = Annotated[timedelta, BeforeValidator(_read_span), Field(gt=timedelta(0), le=timedelta(MAX_DAYS))]
Amount: TypeAlias = Annotated[int, Field(ge=0, le=MAX_BUDGET)]


def known_role(role: str) -> str:
    """A misspelt role would silently get the default model."""
    if role not in MODEL_ROLES:
        raise ValueError(f'unknown role "{role}"{did_you_mean(role, MODEL_ROLES)}: choose {", ".join(MODEL_ROLES)}')
    return role


class TierRules(NamedTuple):
    gated: bool
    critic: bool
    limits: Limits


TIERS: dict[Tier, TierRules] = {
    "assisted": TierRules(True, False, Limits(steps=100, tool_calls=200, wall_time=20 * 60)),
    "supervised": TierRules(True, True, Limits(steps=200, tool_calls=400, wall_time=40 * 60)),
    "bounded_autonomous": TierRules(False, True, Limits(steps=300, tool_calls=600, wall_time=3600)),
    "long_autonomous": TierRules(False, True, Limits(steps=500, tool_calls=1000, wall_time=2 * 3600)),
}


class Budget(Authored):
    """Limits that override a tier's own."""

    steps: Amount | None = None
    tool_calls: Amount | None = None
    wall_time: Duration | None = None
    tokens: Amount | None = None
    depth: Amount | None = None
    spawns: Amount | None = None
    cost: Annotated[float, Field(ge=0, le=MAX_BUDGET)] | None = None
    """US dollars."""

    def over(self, limits: Limits) -> Limits:
        given = self.model_dump(exclude_none=True)
        if self.wall_time:
            given["wall_time"] = self.wall_time.total_seconds()
        return limits.model_copy(update=given)


PRESETS = {
    "strict": Budget(tool_calls=8, depth=1, wall_time=timedelta(minutes=2), tokens=8_000, spawns=1),
    "default": Budget(tool_calls=15, depth=2, wall_time=timedelta(minutes=5), tokens=16_000, spawns=3),
    "permissive": Budget(tool_calls=50, depth=4, wall_time=timedelta(minutes=15), tokens=64_000, spawns=10),
}


def read_preset(value: object) -> object:
    if isinstance(value, str) and value not in PRESETS:
        raise ValueError(f'unknown budget preset "{value}": choose {", ".join(PRESETS)}, or give limits by name')
    return PRESETS[value] if isinstance(value, str) else value


BudgetSetting: TypeAlias = Annotated[Budget, BeforeValidator(read_preset, json_schema_input_type=str | Budget)]


class Options(Authored):
    """How a run behaves. The configuration, an agent and a single run may each set these; the most specific wins."""

    model: str | None = None
    tier: Tier = "assisted"
    planning: Planning = "auto"
    budget: BudgetSetting = Budget()
    gate: GateTiming = "plan"
    gate_timeout: Duration | None = None
    message_timeout: Duration = timedelta(seconds=30)
    """How long an agent waits for another's answer."""
    on_failure: OnFailure = "stop"
    eager: bool = False
    max_parallel: Annotated[int, Field(ge=1, le=1000)] = 10
    replan: bool = False
    """Lets a model rewrite a plan that a person supplied, when a step or the verdict fails."""
    dry_run: bool = False
    """Makes the reads, says what would be decided of each write, and makes none."""
    lock: Annotated[str, Field(min_length=1, max_length=1_000)] | None = None
    """Runs with one name go one at a time, in order."""
    cache: bool = True
    answer: bool = False
    """Once a request's work is done, a model words the report's `answer`."""
    stream: bool = False
    """The model is asked for its answer piece by piece, so that `run.stream()` has it as it is written."""
    history_tokens: Amount = 2_000
    """How much a run is shown of the earlier runs of its thread."""
    thread_cost: Annotated[float, Field(ge=0, le=MAX_BUDGET)] | None = None
    """In US dollars, what all the runs of its thread may spend together."""
    subject: Annotated[str, Field(min_length=1, max_length=1_000)] | None = None
    """Whom the run is about, so that `jalon erase --subject` finds it."""
    tool_calling: Literal["native", "schema"] = "native"
    """How direct mode asks for tools. `schema` serves models that have no native tool calls."""


class Agent(Options):
    """One shape serves runs and crews."""

    role: str = ""
    goal: str = ""
    instructions: str = ""
    version: str = "1"
    tools: tuple[str, ...] | None = None
    """Names, or `server.*`. By default, every tool of the user's and none of the built-in ones."""
    max_iterations: PositiveInt | None = None
    """Model turns in direct mode."""
    policy: Policy | None = None

    def given(self, options: Options) -> "Agent":
        """This agent, with the options that were set explicitly laid over its own."""
        changes = {name: getattr(options, name) for name in options.model_fields_set}
        changes["budget"] = self.budget.model_copy(update=options.budget.model_dump(exclude_none=True))
        return self.model_copy(update=changes)

    @property
    def limits(self) -> Limits:
        return self.budget.over(TIERS[self.tier].limits)
