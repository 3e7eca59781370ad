"""When a plan made for one request may serve another."""

import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from itertools import groupby, pairwise, zip_longest
from typing import Self, cast

from ..base.data import Frozen, Json, JsonObject, clip, digest_of
from ..base.tools import ToolSpec
from ..config.settings import Agent

_REFERENCE = re.compile(r"\{\{([^{}]*)\}\}")
_QUOTED = re.compile(r"'([^']*)'|`([^`]*)`|\"([^\"]*)\"")
_TOKEN = re.compile(r"\w+|\S")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")


def cache_key(
    agent_name: str,
    agent: Agent,
    tool_names: Iterable[str],
    request: str,
    input_names: Iterable[str],
    planner: Json = None,
) -> str:
    """The inputs' values are left out, so one plan serves them all. `planner` stands for its model and prompts."""
    return digest_of(
        agent_name, agent.version, agent.role, planner, sorted(tool_names), _normal(request), sorted(input_names)
    )


class CachedPlan(Frozen):
    """A planner's first plan, with what it was made from."""

    key: str
    agent: str
    request: str
    plan: JsonObject
    brief: str
    """A digest of the agent's goal and instructions."""
    schemas: dict[str, str]
    """A digest for each tool that the plan calls."""
    created_at: datetime
    hits: int = 0
    last_used_at: datetime
    """Until its first hit, when it was made."""

    @classmethod
    def of(
        cls,
        key: str,
        agent_name: str,
        agent: Agent,
        tools: Mapping[str, ToolSpec],
        request: str,
        plan: JsonObject,
        now: datetime,
    ) -> Self:
        used = {step.get("tool") for step in plan.get("steps", ())}
        return cls(
            key=key,
            agent=agent_name,
            request=request,
            plan=plan,
            brief=_brief(agent),
            schemas={name: _schema(tool) for name, tool in tools.items() if name in used},
            created_at=now,
            last_used_at=now,
        )

    def refusal(self, agent: Agent, tools: Mapping[str, ToolSpec], request: str) -> str | None:
        """Why this plan must not serve the request, or None if it may."""
        if _brief(agent) != self.brief:
            return "the agent's goal or instructions have changed"
        for name, schema in self.schemas.items():
            if name not in tools:
                return f'the tool "{name}" is gone'
            if _schema(tools[name]) != schema:
                return f'the schema of the tool "{name}" has changed'
        if request == self.request:
            return None
        if _normal(request) != _normal(self.request):
            return "it was made for another request"
        texts = list(_texts_used(self.plan))
        if word := _recased(self.request, request, texts):
            return f'the requests differ in the case of "{word}", which the plan uses'
        if words := _respaced(self.request, request, texts):
            return f'the requests differ in the spacing of "{words}", which the plan uses'
        if part := next((text for text in texts if text in self.request.strip() and text not in request), None):
            return f'the requests differ in the case or spacing of "{clip(part, 80)}", which the plan uses'
        return None


class CacheStats(Frozen):
    entries: int
    hits: int
    bytes: int


def _normal(request: str) -> str:
    return " ".join(request.lower().split())


def _brief(agent: Agent) -> str:
    return digest_of(agent.goal, agent.instructions)


def _schema(tool: ToolSpec) -> str:
    return digest_of(tool.digest, tool.returns)  # the plan's references rely on what the tool returns


def _texts_used(plan: JsonObject) -> Iterator[str]:
    """The plan's literal text that can reach a tool, a model or the result."""
    used = [list(plan.get("inputs", {}).values()), plan.get("result")]
    for step in plan.get("steps", ()):
        arguments: JsonObject = step.get("args") or {}
        used += [list(arguments.values()), step.get("for_each"), None if step.get("tool") else step.get("description")]
        yield from _quoted(step.get("when") or "")
    for text in _strings(used):
        parts = _REFERENCE.split(text)
        yield from parts[::2]
        for expression in parts[1::2]:
            yield from _quoted(expression)


def _quoted(expression: str) -> list[str]:
    return ["".join(groups) for groups in _QUOTED.findall(expression)]


def _strings(data: Json) -> Iterator[str]:
    if isinstance(data, str):
        yield data
    elif isinstance(data, dict):
        yield from _strings(list(cast(JsonObject, data).items()))
    elif isinstance(data, list | tuple):
        for item in cast(Iterable[Json], data):
            yield from _strings(item)


def _words(text: str) -> list[str]:
    """The runs of letters that have a case, so that "Report" is found in "Report_2.txt" and in unspaced scripts."""
    return ["".join(run) for cased, run in groupby(text, lambda char: char.lower() != char.upper()) if cased]


def _forms(word: str) -> set[str]:
    return {form.lower() for form in (word, *_HUMP.split(word))}


def _recased(old: str, new: str, texts: list[str]) -> str | None:
    used = {form for text in texts for word in _words(text) for form in _forms(word)}
    pairs = zip_longest(_words(old), _words(new), fillvalue="")
    return next((before for before, after in pairs if before != after and _forms(before) & used), None)


def _gaps(text: str) -> Iterator[tuple[str, str, str]]:
    """Each stretch of white space, between the tokens on either side of it. At an end of the text, that is ""."""
    parts = re.split(r"(\s+)", text.lower())
    tokens = [_TOKEN.findall(part) or [""] for part in parts[::2]]
    for (left, right), space in zip(pairwise(tokens), parts[1::2], strict=True):
        yield left[-1], space, right[0]


def _respaced(old: str, new: str, texts: list[str]) -> str | None:
    used = {(left, right) for text in texts for left, _, right in _gaps(text)}
    for (left, before, right), (_, after, _) in zip(_gaps(old.strip()), _gaps(new.strip()), strict=True):
        quoted_space = left == right and left in "'\"`" and before in texts
        if before != after and (quoted_space or used & {(left, right), (left, ""), ("", right)}):
            return f"{left} {right}"
    return None
