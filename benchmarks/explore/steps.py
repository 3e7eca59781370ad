"""The steps that actors take. Each is atomic, and anything may happen between two of them."""

from dataclasses import dataclass
from typing import Literal, TypeAlias


@dataclass(frozen=True)
class StoreCall:
    method: str
    """Such as `claims.claim`."""
    arguments: str
    """The JSON of `[args, kwargs]`."""


@dataclass(frozen=True)
class Transaction:
    """Answered with the JSON of what its last call returns."""

    calls: tuple[StoreCall, ...]


@dataclass(frozen=True)
class Effect:
    """The tool changes the world."""

    key: str


@dataclass(frozen=True)
class Check:
    """The tool's check looks for an effect with that key."""

    key: str


@dataclass(frozen=True)
class IsDead:
    worker: str


@dataclass(frozen=True)
class IsOver:
    """Has that run ended, or been terminated?"""

    run: str


@dataclass(frozen=True)
class Execute:
    """The workflow waits for an activity. `at_gate`, it takes a person's word instead if that comes first."""

    activity: str
    input: str
    at_gate: bool = False


@dataclass(frozen=True)
class Return:
    """An actor's last step. An activity gives its result's JSON, and the workflow its write's status."""

    result: str


@dataclass(frozen=True)
class Failure:
    """An answer that the actor raises, or an activity's last step."""

    kind: Literal["outage", "superseded", "still unknown", "error"]


@dataclass(frozen=True)
class Resolution:
    """A person's answer at a gate."""

    outcome: Literal["done", "not-done"]


Step: TypeAlias = Transaction | Effect | Check | IsDead | IsOver | Execute | Return | Failure
Answer: TypeAlias = str | bool | Failure | Resolution | None
