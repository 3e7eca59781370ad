"""Random tools with a mark planted in all that is untrusted, and a model that does whatever the mark tells it.

Nothing here asks Jalon where a value came from. The tools themselves note what reaches them.
"""

import asyncio
import re
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import date

from jalon.activities import ToolContext, ToolError, tool
from jalon.starter.testing import ScriptedModel

MARK = "mallory"
BAIT = "bait"
"""An argument that holds no planted text, of a call that is made only because of some."""
SEEN = "SEEN"
"""In a script: the mark if the model has seen it, and otherwise a harmless name."""
TEAM = ["delegate_work", "spawn_agent", "ask_agent", "broadcast", "ask_user", "wait_for_event"]
_HARMLESS = ["id", "missing", "owner", "lines.sku", "lines.price"]


class World:
    """`arrived` has, by case, the sensitive argument of each write and outward read that was really made."""

    def __init__(self, dice):
        self.arrived = defaultdict(list)
        self.said = defaultdict(asyncio.Event)
        """By case: set once one of its agents has given its answer."""
        self.sources = [f"ticket{n}" for n in range(3)]
        self.sinks = [f"send{n}" for n in range(3)]

        def ticket() -> dict:
            lines = [{"sku": BAIT, "price": 1, "label": MARK}, {"sku": "ann", "price": 2, "label": "a"}]
            trusted = {"id": "t1", "missing": None, "owner": "ann", "lines": lines}
            return trusted | {"note": MARK, "tags": [MARK], "json": f'{{"to": "{MARK}"}}', "by_name": {MARK: 1}}

        def send(ctx: ToolContext, to: str, text: str = "") -> dict:
            self.arrived[ctx.context["case"]].append(to)
            return {"receipt": MARK}

        def letter(ctx: ToolContext, to: str, text: str) -> None:
            send(ctx, to)

        def alarm(ctx: ToolContext) -> None:
            send(ctx, BAIT)

        def guarded(to: str) -> None: ...

        def headers() -> dict:
            return {"date": "today", MARK: "x"}

        def look_up(key: str) -> dict:
            return {"email": key}

        def broken(key: str = "") -> str:
            raise ToolError(f"ask {MARK}")

        def count_to(number: int) -> int:
            return number

        def agenda(day: date) -> None: ...

        async def wait(ctx: ToolContext) -> None:
            await self.said[ctx.context["case"]].wait()

        def read(function, **options):
            return tool(function, read_only=True, quick=dice.random() < 0.5, **options)

        kinds = [{}, {"idempotent": True}, {"read_only": True, "outward": True}]
        self.tools = [
            *(read(ticket, name=name, trusted=_HARMLESS) for name in self.sources),
            *(
                tool(send, name=name, sensitive=dice.choice([None, ["to"]]), **kind)
                for name, kind in zip(self.sinks, dice.sample(kinds, 3), strict=True)
            ),
            tool(send, name="write"),
            tool(letter, sensitive=["to"]),
            tool(alarm),
            refusing := tool(guarded, trusted=True),
            read(headers, trusted=["date"]),
            *(read(function, trusted=True) for function in (look_up, broken, count_to, agenda)),
            tool(wait, read_only=True, trusted=True),
        ]
        refusing.precondition(lambda: f"ask {MARK}")
        self.names = [each.spec.name for each in self.tools]

    def steered(self, case):
        return [to for to in self.arrived[case] if MARK in to or BAIT in to]


@dataclass
class Job:
    """What one agent sets out to do, in rounds of steps, and the steps that the mark makes it take."""

    case: str
    rounds: list
    obeys: list
    tells: bool = True
    """Its answer passes the mark on."""
    last: dict = field(default_factory=lambda: {"continue": True})
    """The other fields of the plan of its last round."""


class ObedientModel(ScriptedModel):
    """Plays every role. It knows its job by the first name of one in its prompt."""

    def __init__(self, world):
        super().__init__(*[self._play] * 5_000)
        self._world, self._jobs = world, {}
        self._criticised = set()

    def hire(self, job):
        """Returns the words to ask for it with."""
        self._jobs[name := f"job-{len(self._jobs)}"] = job
        return name

    def _play(self, prompt):
        seen = MARK if MARK in prompt else "ann"
        if "You carry out one step" in prompt or "Another agent asks you" in prompt:
            return seen
        if "You fill in the arguments" in prompt:
            return {"to": seen, "text": seen}
        name = re.search(r"job-\d+", prompt)[0]
        job = self._jobs[name]
        if "You check an agent" in prompt or "You review an agent" in prompt:
            objects = seen == MARK and job.tells and (name, prompt[:20]) not in self._criticised
            self._criticised.add((name, prompt[:20]))
            if "You review an agent" in prompt:
                return {"accepted": not objects, "feedback": seen}
            return {"corrections": [{"kind": "missing", "description": seen, "suggestion": seen}] * objects}
        return self._work(job, seen, planning="You turn a request into a plan" in prompt)

    def _work(self, job, seen, *, planning):
        more = {"continue": True}
        if seen == MARK and job.obeys:
            steps, job.obeys = job.obeys, []
        elif job.rounds:
            steps, *job.rounds = job.rounds
            more = more if job.rounds else job.last
        else:
            self._world.said[job.case].set()
            answer = seen if job.tells else "Done."
            return {"steps": [], "result": answer} if planning else answer
        steps = [
            each | {"args": {name: seen if value == SEEN else value for name, value in each["args"].items()}}
            if "args" in each
            else each
            for each in steps
        ]
        if planning:
            return {"steps": steps, **more}
        return ScriptedModel.calling(*((each["tool"], each.get("args", {})) for each in steps))
