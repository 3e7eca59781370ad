"""The runs of the fault run, a kind for each of Jalon's modes, and the ledger's verdict on each."""

import math
import random
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from benchmarks.faults.ledger import Ledger
from benchmarks.faults.tools import ONCE, WRITES, effects
from jalon.core.base.data import JsonObject
from jalon.core.reports.report import Report
from jalon.starter import Jalon
from jalon.starter.client.handle import RunHandle

Fate: TypeAlias = Literal["completed", "rejected", "failed"]
Start: TypeAlias = Callable[[Jalon, JsonObject], Awaitable[RunHandle]]
"""Given a client and the run's context."""

_REFUSE = {"id": "refuse", "tool": "refuse"}
_AN_HOUR = {"wall_time": 3600}
"""Time that is lost with a worker counts as working time."""


@dataclass
class Job:
    id: str
    mode: str
    fate: Fate = "completed"
    writes: list[str] = field(default_factory=list)
    """The tools that it should call, each once, with the name `ID.TOOL`."""
    namesake: str | None = None
    """The job whose id its calls are named by instead, since it asks for the same writes."""
    rival: str | None = None
    """The job that has the same lock."""
    unseen: bool = False
    """Its first gate approves writes whose names are not yet known."""
    plans: list[list[JsonObject]] = field(default_factory=list)
    """What the model writes: a plan, and another once that has failed."""
    turns: dict[str, list[JsonObject]] = field(default_factory=dict)
    """What the model calls in direct mode, for each role."""
    report: Report | None = None

    @property
    def previous(self) -> str:
        return f"job-{int(self.id.removeprefix('job-')) - 1}"

    def name(self, tool: str) -> str:
        return f"{self.namesake or self.id}.{tool}"

    def calls(self, *tools: str) -> list[JsonObject]:
        dice = random.Random(f"{self.namesake or self.id} {tools}")
        self.writes += [tool for tool in tools if tool in (*WRITES, ONCE)]
        pauses = ({"before": round(dice.uniform(0, 0.2), 2), "after": round(dice.uniform(0.05, 0.3), 2)} for _ in tools)
        return [
            {"id": tool, "tool": tool, "args": {"name": self.name(tool), **pause}}
            for tool, pause in zip(tools, pauses, strict=True)
        ]

    def faults(self, ledger: Ledger) -> Counter[str]:
        """What went wrong with it, by the ledger."""
        found = Counter(lost_runs=int(not self.report or self.report.status != self.fate))
        undo = self.report and self.report.undo
        undone = {each.step for each in undo.undone} if undo else set()
        in_doubt = {each.step for each in undo.failed} if undo else set()
        for tool in self.writes:
            name = self.name(tool)
            times, undoings = effects(ledger, name, tool), len(ledger.find(name, "undone"))
            owed = tool in undone or (self.fate == "failed" and tool in ("plain", "checked") and tool not in in_doubt)
            found["repeated_writes"] += max(times - 1, 0) + max(undoings - 1, 0)
            found["missing_writes"] += (self.fate != "rejected" and not times) + (owed and not undoings)
            approvals = [each for each in ledger.find(name, "approved") if tool != "confirmed" or each.key == "confirm"]
            allowed = min((each.at for each in approvals), default=math.inf)
            found["unapproved_writes"] += sum(each.at < allowed for each in ledger.find(name, "began"))
        if self.rival:
            found["overlaps"] += ledger.overlap(self.id, self.rival)
        return found


def _in_order(*steps: JsonObject) -> list[JsonObject]:
    return [step | {"depends_on": [each["id"] for each in steps[:number]]} for number, step in enumerate(steps)]


def _of_plan(job: Job, steps: list[JsonObject], lock: str | None = None) -> Start:
    plan = {"steps": steps, "on_failure": "undo"}
    return lambda jalon, context: jalon.start(plan=plan, id=job.id, context=context, budget=_AN_HOUR, lock=lock)


def _of_request(job: Job, planning: str) -> Start:
    return lambda jalon, context: jalon.start(job.id, id=job.id, context=context, planning=planning, budget=_AN_HOUR)


def _plan(job: Job, writes: list[str]) -> Start:
    return _of_plan(job, _in_order(*job.calls("read", "quick_read", *writes)))


def _rejected(job: Job, writes: list[str]) -> Start:
    job.fate = "rejected"
    return _plan(job, writes)


def _undo(job: Job, writes: list[str]) -> Start:
    job.fate = "failed"
    return _of_plan(job, _in_order(*job.calls("plain", "idempotent", "checked"), _REFUSE))


def _direct(job: Job, writes: list[str]) -> Start:
    job.turns[""] = job.calls("read", *writes[:3])
    return _of_request(job, "never")


def _replan(job: Job, writes: list[str]) -> Start:
    """The second plan has the first's write again, which must not be made twice."""
    made, *new = job.calls(*writes[:3])
    job.plans = [_in_order(made, _REFUSE), _in_order(made | {"id": "again"}, *new)]
    return _of_request(job, "always")


def _crew(job: Job, writes: list[str]) -> Start:
    """A clerk and a chief's delegate take turns at the tree's write lock."""
    job.unseen = True
    job.turns = {
        "chief": [{"tool": "delegate_work", "args": {"agent": "aide", "task": job.id}}],
        "aide": job.calls("read", *writes[:2]),
        "clerk": job.calls(writes[2]),
    }
    tools = {"tools": ["read", *WRITES]}
    crew = {
        "goal": job.id,
        "process": "parallel",
        "agents": {"chief": {"allowDelegation": True}, "aide": tools, "clerk": tools},
        "tasks": {agent: {"description": job.id, "agent": agent} for agent in ("chief", "clerk")},
    }
    return lambda jalon, context: jalon.crew(crew, id=job.id, context=context, budget=_AN_HOUR)


def _question(job: Job, writes: list[str]) -> Start:
    """Only the person's answer gives the write its name."""
    job.unseen = True
    (write,) = job.calls(writes[0])
    ask = {"id": "ask", "tool": "ask_user", "args": {"question": "What is the write called?"}}
    plan = {"steps": [ask, write | {"args": write["args"] | {"name": "{{ask}}"}}]}
    return lambda jalon, context: jalon.start(plan=plan, agent="asking", id=job.id, context=context, budget=_AN_HOUR)


def _once(job: Job, writes: list[str]) -> Start:
    return _of_plan(job, job.calls(ONCE))


def _same_key(job: Job, writes: list[str]) -> Start:
    job.namesake = job.previous
    return _once(job, writes)


def _lock(job: Job, writes: list[str]) -> Start:
    return _of_plan(job, _in_order(*job.calls("plain", "checked")), lock=job.rival or job.id)


def _same_lock(job: Job, writes: list[str]) -> Start:
    job.rival = job.previous
    return _lock(job, writes)


def _specialists(job: Job, writes: list[str]) -> Start:
    return lambda jalon, context: jalon.start_ask(job.id, agents=["books", "shelves"], id=job.id, context=context)


MODES: dict[str, Callable[[Job, list[str]], Start]] = {
    "plan": _plan,
    "crew": _crew,
    "direct": _direct,
    "replan": _replan,
    "undo": _undo,
    "question": _question,
    "specialists": _specialists,
    "rejected": _rejected,
    "once": _once,
    "same_key": _same_key,
    "lock": _lock,
    "same_lock": _same_lock,
}
SETTINGS: JsonObject = {
    "tools": ["benchmarks.faults.tools", "benchmarks.faults.specialists"],
    "models": dict.fromkeys(("planner", "direct"), "ollama:scripted"),
    "agents": {"default": {}, "asking": {"tools": ["ask_user", *WRITES]}},
}
"""The project's `jalon.yaml`."""


FOLLOWERS = ("same_key", "same_lock")
"""Each starts together with the run before it, so that the two contend."""


def draw(seed: int, number: int) -> tuple[Job, Start]:
    """The modes take turns, and the seed orders each run's writes."""
    job = Job(f"job-{number}", [*MODES][number % len(MODES)])
    return job, MODES[job.mode](job, random.Random(f"{seed}/{number}").sample(WRITES, len(WRITES)))
