"""The planner on the Berkeley Function Calling Leaderboard (ShishirPatil/gorilla, Apache-2.0)."""

import argparse
import asyncio
import json
import random
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from temporalio.exceptions import ApplicationError

from jalon.activities.models.gateway import ModelReply, Models, RejectedReply
from jalon.activities.models.planner import draft_plan
from jalon.activities.models.prompt_context import PromptContext
from jalon.activities.tools.tool import Tool
from jalon.core.base.budget import Usage
from jalon.core.base.data import Json, JsonObject
from jalon.core.base.errors import JalonError
from jalon.core.base.tools import ToolSpec
from jalon.core.config.settings import Agent
from jalon.core.plans.drafts import Impossible
from jalon.core.plans.plan import Plan
from jalon.core.plans.validation import ValidationContext

ANSWERABLE = ("multiple", "parallel", "parallel_multiple")
SEED = 2026
TRIES = 3
TYPES = {"dict": "object", "float": "number", "tuple": "array"}


@dataclass(frozen=True)
class Case:
    id: str
    request: str
    functions: list[JsonObject]
    accepted: list[JsonObject] | None
    """The calls to make, each argument with its accepted values. None when no tool serves the request."""


def read_cases(folder: Path, category: str) -> list[Case]:
    def rows(path: Path) -> list[JsonObject]:
        return [json.loads(line) for line in path.read_text(encoding="utf-8-sig").splitlines() if line.strip()]

    name = f"BFCL_v4_{category}.json"
    answers = rows(folder / "possible_answer" / name) if category in ANSWERABLE else []
    accepted = {row["id"]: row["ground_truth"] for row in answers}
    return [
        Case(row["id"], "\n".join(m["content"] for m in row["question"][0]), row["function"], accepted.get(row["id"]))
        for row in rows(folder / name)
    ]


def json_schema(node: JsonObject) -> JsonObject:
    schema = {key: value for key, value in node.items() if key != "type"}
    if node.get("type", "any") != "any":
        schema["type"] = TYPES.get(node["type"], node["type"])
    if "properties" in node:
        schema["properties"] = {name: json_schema(field) for name, field in node["properties"].items()}
    if "items" in node:
        schema["items"] = json_schema(node["items"])
    return schema


def never_called(**arguments: Json) -> None:
    raise NotImplementedError("the benchmark plans, and runs nothing")


def load(function: JsonObject) -> ToolSpec:
    schema = json_schema(function["parameters"])
    return Tool.from_schema(function["name"], function["description"], schema, never_called, read_only=True).spec


def sample(cases: Sequence[Case], size: int, *, development: bool) -> list[Case]:
    """The two samples come from different halves of one seeded shuffle, so they never share a request."""
    return random.Random(SEED).sample(cases, len(cases))[development::2][:size]


def agrees(value: Json, accepted: Json) -> bool:
    """Text is compared without case, spaces or punctuation. An accepted "" marks a field that may be left out."""
    if isinstance(accepted, dict):
        return (
            isinstance(value, dict)
            and value.keys() <= accepted.keys()
            and all(any(agrees(value.get(name, ""), one) for one in choices) for name, choices in accepted.items())
        )
    if isinstance(accepted, list):
        return isinstance(value, list) and len(value) == len(accepted) and all(map(agrees, value, accepted))
    if isinstance(accepted, str) and isinstance(value, str):
        return re.sub(r"[ ,./_-]", "", value.lower()) == re.sub(r"[ ,./_-]", "", accepted.lower())
    return value == accepted


def match(calls: Sequence[tuple[str, Json]], accepted: Sequence[JsonObject]) -> bool:
    """Whether the calls are the accepted ones, one for one, in any order."""
    if not calls or not accepted:
        return not calls and not accepted
    (tool, args), *others = calls
    return any(
        tool in one and agrees(args, one[tool]) and match(others, [*accepted[:index], *accepted[index + 1 :]])
        for index, one in enumerate(accepted)
    )


def calls_of(plan: Plan) -> list[tuple[str, Json]]:
    return [(step.tool, step.args or {}) for step in plan.steps if step.tool]


def outcome(case: Case, value: Plan | Impossible | None) -> str:
    if value is None:
        return "invalid"
    if isinstance(value, Impossible):
        return "refused"
    if not calls_of(value):
        return "no call"
    return "right" if case.accepted and match(calls_of(value), case.accepted) else "wrong"


async def plan(models: Models, case: Case) -> list[ModelReply[Plan | Impossible]]:
    tools = {spec.name: spec for spec in map(load, case.functions)}
    replies: list[ModelReply[Plan | Impossible]] = []
    while len(replies) < TRIES and (not replies or replies[-1].faults):
        earlier = [RejectedReply(reply.text, reply.faults) for reply in replies]
        briefing = PromptContext(Agent(), case.request, tools, {})
        replies.append(await draft_plan(models.line("planner"), briefing, ValidationContext(tools=tools), earlier))
    return replies


async def score(title: str, models: Models, cases: Sequence[Case], *, parallel: int, verbose: bool) -> None:
    slots = asyncio.Semaphore(parallel)
    outcomes: list[str] = []
    spent: list[Usage] = []
    staged: list[str] = []

    async def attempt(case: Case) -> None:
        async with slots:
            replies = await plan(models, case)
        outcomes.append(outcome(case, replies[-1].value))
        if isinstance(draft := replies[-1].value, Plan) and draft.continues:
            staged.append(case.id)
        spent.extend(reply.usage for reply in replies)
        print(f"{case.id}: {outcomes[-1]}, try {len(replies)}", file=sys.stderr)
        if verbose:
            print(case.request, *(f"  {reply.text} {reply.faults}" for reply in replies), sep="\n", file=sys.stderr)

    await asyncio.gather(*map(attempt, cases))
    if size := len(cases):
        counts = {name: outcomes.count(name) for name in ("right", "wrong", "no call", "refused", "invalid")}
        plans = size - counts["invalid"] - counts["refused"]
        print(f"{title}, {size} requests: " + ", ".join(f"{count} {name}" for name, count in counts.items()))
        print(f"  a valid plan within {TRIES} tries: {plans / size:.0%}")
        print(f"  plans that ask for a second stage, which none needs: {len(staged)}")
        print(f"  per request: {len(spent) / size:.2f} model calls, {sum(u.tokens for u in spent) / size:.0f} tokens")


def check_definitions(cases: Sequence[Case]) -> bool:
    functions = [(case.id, function) for case in cases for function in case.functions]
    failed = 0
    for case_id, function in functions:
        try:
            load(function)
        except JalonError as error:
            failed += 1
            print(f"{case_id}: {error}", file=sys.stderr)
    print(f"Tool definitions that load: {len(functions) - failed} of {len(functions)}")
    return not failed


async def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds bfcl/")
    parser.add_argument("--model", help="without one, only the tool definitions are checked")
    parser.add_argument("--requests", type=int, default=40)
    parser.add_argument("--irrelevant", type=int, default=20)
    parser.add_argument("--development", action="store_true", help="use the requests that are never scored")
    parser.add_argument("--output-cap", type=int, default=512, help="tokens for one reply")
    parser.add_argument("--parallel", type=int, default=1, choices=range(1, 33), metavar="N", help="requests at once")
    parser.add_argument("--verbose", action="store_true", help="print each reply")
    options = parser.parse_args()
    folder = options.data / "bfcl" if (options.data / "bfcl").is_dir() else options.data
    answerable = [case for category in ANSWERABLE for case in read_cases(folder, category)]
    irrelevant = read_cases(folder, "irrelevance")
    loaded = check_definitions(answerable + irrelevant)
    if options.model:
        models = Models(options.model, output_cap=options.output_cap)
        for title, cases, size in (
            ("Answerable", answerable, options.requests),
            ("Irrelevant", irrelevant, options.irrelevant),
        ):
            chosen = sample(cases, size, development=options.development)
            await score(title, models, chosen, parallel=options.parallel, verbose=options.verbose)
    return 0 if loaded else 1


if __name__ == "__main__":
    try:
        sys.exit(asyncio.run(main()))
    except (FileNotFoundError, ApplicationError) as error:
        sys.exit(str(error))
