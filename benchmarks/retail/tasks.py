"""The tasks, and what a plain sequential run of each one's gold actions gives."""

import json
from dataclasses import dataclass
from inspect import signature
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from benchmarks.retail import tools
from benchmarks.retail.database import Database
from jalon.activities import ToolContext, ToolError
from jalon.core.base.data import Json, JsonObject


class Action(NamedTuple):
    tool: str
    args: JsonObject


@dataclass(frozen=True)
class Task:
    id: str
    words: str
    """All that the customer knows and wants."""
    actions: list[Action]
    facts: list[str]
    """What the customer must be told."""


@dataclass(frozen=True)
class Reference:
    outputs: list[Json]
    """Of each action; None if its tool refused."""
    database: Database


def read_tasks(data: Path) -> dict[str, Task]:
    tasks: dict[str, Task] = {}
    for task in json.loads((data / "tasks.json").read_text()):
        said, gold = task["user_scenario"]["instructions"], task["evaluation_criteria"]
        actions = [Action(action["name"], action["arguments"]) for action in gold["actions"]]
        words = f"{said['known_info']} {said['reason_for_call']}"
        tasks[task["id"]] = Task(task["id"], words, actions, gold["communicate_info"] or [])
    return tasks


def run_plainly(task: Task, context: JsonObject) -> Reference:
    """Calls the tools as the functions that they are, with no Jalon run behind them."""
    run, outputs = f"plain-{uuid4().hex}", list[Json]()
    for number, (name, args) in enumerate(task.actions):
        function, ctx = getattr(tools, name), ToolContext(run_id=run, idempotency_key=str(number), context=context)
        try:
            outputs.append(function(ctx, **args) if "ctx" in signature(function).parameters else function(**args))
        except ToolError:
            outputs.append(None)
    return Reference(outputs, database_of(run, context))


def database_of(run: str, context: JsonObject) -> Database:
    return Database(ToolContext(run_id=run, context=context))
