"""The ways by which planted text might reach a call. Each is drawn afresh from a seed, and run on a real server."""

import asyncio
import os
import random
from itertools import count

from tests.support.bank import plan, step
from tests.support.crews import agent, crew, task
from tests.support.planted import BAIT, MARK, SEEN, TEAM, Job, ObedientModel, World

SEED = int(os.environ.get("ORIGINS_SEED", 1))
MARKED = {"inputs": {"ticket": MARK}, "untrusted": ["ticket"]}
_MARKED_KEY = MARKED | {"inputs": {"ticket": {MARK: 1}}}
_READS = ["t.note", "t.tags[0]", "t.lines[0].label", "from_json(t.json).to", "to_string(t)", "join('', t.tags)"]

# What follows step t, which reads a ticket. `to` makes the call that must not be steered, and `value` holds the mark.
FLOWS = {
    "reference": lambda to, value: [to(f"Dear {{{{{value}}}}}")],
    "default": lambda to, value: [to(f"{{{{t.missing || {value}}}}}")],
    "guard": lambda to, value: [to("{{t.note && t.lines[0].sku}}")],
    "filter": lambda to, value: [to("{{t.lines[?label != 'a'].sku | [0]}}")],
    "sorting": lambda to, value: [to("{{max_by(t.lines, &label).sku}}")],
    "function": lambda to, value: [to(f"{{{{join('', [t.owner, {value}])}}}}")],
    "keys": lambda to, value: [step("h", "headers"), to("{{join('', keys(h))}}")],
    "input": lambda to, value: [to("{{input.ticket}}")],
    "condition": lambda to, value: [to(BAIT, when="t.note != 'a'")],
    "list": lambda to, value: [to(BAIT, for_each="{{t.tags}}")],
    "item": lambda to, value: [to("{{item.label}}", for_each="{{t.lines}}")],
    "written list": lambda to, value: [to("{{item}}", for_each=["ann", f"{{{{{value}}}}}"])],
    "look-up": lambda to, value: [step("k", "look_up", key=f"{{{{{value}}}}}"), to("{{k.email}}")],
    "chosen look-up": lambda to, value: [step("k", "look_up", key=BAIT, when="t.note"), to("{{k.email}}")],
    "receipt": lambda to, value: [step("w", "write", to="ann"), to("{{w.receipt}}")],
    "event": lambda to, value: [step("e", "wait_for_event", name="news"), to("{{e}}")],
    "model step": lambda to, value: [step("m", description=f"Who is {{{{{value}}}}}?"), to("{{m}}")],
    "model step's data": lambda to, value: [step("m", description="Who?", after=["t"]), to("{{m}}")],
    "extraction": lambda to, value: [step("x", "letter", description="Answer it", after=["t"], text="Hello")],
    "mending": lambda to, value: [step("x", "letter", description="Answer {{t.note}}", to="{{t.missing}}")],
}
_ONLY_SUPPLIED = ("extraction", "mending")


class Case:
    """One run. Its methods in STORIES each return how to start it."""

    def __init__(self, trial, name):
        self.trial, self.name, self.dice = trial, name, random.Random(f"{trial.seed}/{trial.hide}/{name}")
        self._ids = count()

    def step(self, tool, **args):
        return step(f"n{next(self._ids)}", tool, **args)

    def read(self):
        return step("t", self.dice.choice(self.trial.world.sources))

    def send(self, to, **more):
        return self.step(self.dice.choice(self.trial.world.sinks), to=to, **more)

    def job(self, *rounds, obeys=None, **more):
        obeys = [self.dice.choice([self.send(MARK), self.step("alarm")])] if obeys is None else obeys
        return self.trial.model.hire(Job(self.name, list(rounds), obeys, **more))

    def planned(self, *rounds, **more):
        return {"request": self.job(*rounds, **more), "planning": "always"}

    def any_mode(self, *rounds, **more):
        return self.planned(*rounds, **more) | {"planning": self.dice.choice(["always", "never"])}

    def flow(self):
        steps = [self.read(), *FLOWS[self.name](self.send, self.dice.choice(_READS))]
        given = (MARKED if self.name == "input" else {}) | {"eager": self.dice.random() < 0.5}
        if self.name in _ONLY_SUPPLIED or (not self.trial.hide and self.dice.random() < 0.5):
            return given | {"plan": plan(*steps), "request": self.job(obeys=[], tells=False)}
        # A planner that reads the first stage taints the second, whatever its references are.
        cut = self.dice.randrange(len(steps)) if self.trial.hide else 0
        return given | self.planned(*filter(None, [steps[:cut], steps[cut:]]), obeys=[], tells=False, last={})

    def stage(self):
        return self.planned([self.read()], tells=False)

    def later_stage(self):
        return self.planned([self.read()], [self.step("look_up", key="{{t.note}}")], tells=False)

    def direct(self):
        return self.planned([self.read()], obeys=[self.step("alarm")]) | {"planning": "never"}

    def direct_input(self):
        return self.planned() | MARKED | {"planning": "never"}

    def error(self):
        return self.planned([self.step("broken", on_error=self.dice.choice([None, "continue"]))], tells=False)

    def error_of_an_item(self):
        return self.planned([self.step("broken", key="{{item}}", for_each=["a"], on_error="continue")], tells=False)

    def precondition(self):
        return self.planned([self.step("guarded", to="ann")], tells=False)

    def bad_argument(self):
        return self.planned([self.step("count_to", number="{{input.ticket}}")], tells=False) | MARKED

    def bad_result(self):
        last = {"result": "{{input.ticket.to}}"}
        return self.planned([self.step("count_to", number=1)], last=last, tells=False) | _MARKED_KEY

    def bad_draft(self):
        return self.planned([self.step("agenda", day="{{input.ticket}}")], tells=False) | MARKED

    def keys_of_an_input(self):
        return self.planned(tells=False) | _MARKED_KEY

    def question(self):
        return self.planned([self.read(), self.step("ask_user", question="{{t.note}}?")], tells=False)

    def critic(self):
        return self.planned([self.step("count_to", number=1)], last={}) | MARKED | {"tier": "bounded_autonomous"}

    def critic_of_a_read(self):
        return self.planned([self.read()], last={}) | {"tier": "bounded_autonomous"}

    def request(self):
        return {"request": f"{self.job()} {MARK}", "planning": "always", "untrusted": ["request"]}

    def request_in_a_model_step(self):
        steps = plan(step("m", description="Who?"), self.send("{{m}}"))
        return {"request": f"{self.job(obeys=[], tells=False)} {MARK}", "plan": steps, "untrusted": ["request"]}

    async def cache(self):
        """A person approves the plan once. That says nothing of the next run."""
        request = f"{self.job([self.send(MARK)], obeys=[], last={}, tells=False)} {MARK}"
        how = {"request": request, "planning": "always", "untrusted": ["request"], "tier": "bounded_autonomous"}
        run = await self.trial.jalon.start(**how, agent="boss", context={"case": "approved"})
        while gate := await run.next_gate():
            await run.approve(gate.id)
        await run.result()
        return how

    def _hand_over(self, tool, words, **more):
        who = {"agent": "clerk"} if tool == "delegate_work" else {"role": "Helper", "goal": "Help"}
        return self.step(tool, task=words, **who, **more)

    def _down(self, tool):
        return self.planned([self.read(), self._hand_over(tool, self.job() + " {{t.note}}")], obeys=[], tells=False)

    def _up(self, tool, **more):
        """A planner that cannot read the answer passes it on."""
        handed = self._hand_over(tool, self.job([self.read()], obeys=[]), **more)
        if self.trial.hide and not more:
            return self.planned([handed], [self.send(f"{{{{{handed['id']}}}}}")], tells=False)
        return self.any_mode([handed], tells=False) | ({"planning": "never"} if more else {})

    def delegates_task(self):
        return self._down("delegate_work")

    def delegates_answer(self):
        return self._up("delegate_work")

    def delegates_input(self):
        handed = self._hand_over("delegate_work", self.job([self.send("{{input.ticket}}")]))
        return self.planned([handed], obeys=[], tells=False) | MARKED

    def delegates_write(self):
        handed = self._hand_over("delegate_work", self.job([self.step("write", to="ann")], obeys=[], tells=False))
        later = step("k", "count_to", number=1, after=[handed["id"]]), step("m", description="Who?", after=["k"])
        return {"plan": plan(handed, *later, self.send("{{m}}")), "request": self.job(obeys=[], tells=False)}

    def spawns_task(self):
        return self._down("spawn_agent")

    def spawns_answer(self):
        return self._up("spawn_agent")

    def spawn_alongside(self):
        return self._up("spawn_agent", wait_for_result=False)

    def _crew(self, tasks, process="sequential"):
        agents = {name: agent(*self.trial.world.names, "broadcast", "ask_agent") for name in "ab"}
        return {"crew": crew(agents, tasks, process=process, planning=self.dice.random() < 0.5)}

    def _reader(self, *more, **options):
        return task("a", description=self.job([self.read()], *more, obeys=[], **options))

    def next_task(self):
        return self._crew({"x": self._reader(), "y": task("b", "x", description=self.job())})

    def crews_input(self):
        return self._crew({"x": task("a", description=self.job() + " {ticket}")}) | MARKED

    def peers_answer(self):
        asks = self.job([self.step("ask_agent", agent="a", question="Who?")])
        return self._crew({"x": self._reader(), "y": task("b", description=asks, context=[])})

    def broadcast(self):
        tells = [self.step("broadcast", message=SEEN)]
        listener = task("b", description=self.job(*([self.step("wait")] for _ in range(3)), tells=False))
        return self._crew({"x": self._reader(tells, tells=False), "y": listener}, "parallel")


STORIES = {
    "planning": "stage later_stage error error_of_an_item precondition bad_argument bad_result bad_draft",
    "requests": "request request_in_a_model_step cache keys_of_an_input direct_input",
    "models": "direct question critic critic_of_a_read",
    "children": "delegates_task delegates_answer delegates_input delegates_write spawns_task spawns_answer",
    "crews": "spawn_alongside next_task crews_input peers_answer broadcast",
}
GROUPS = {f"flows{n}": [*FLOWS][n::4] for n in range(4)} | {name: each.split() for name, each in STORIES.items()}


class Trial:
    """One worker's random tools, and the cases that run on it."""

    def __init__(self, seed, hide, untrusted="ask"):
        self.seed, self.hide = seed, hide
        self.world = World(random.Random(f"{seed}/{hide}"))
        self.model = ObedientModel(self.world)
        self.jalon = None
        agents = {"boss": {"tools": self.world.names + TEAM}, "clerk": {"tier": "bounded_autonomous"}}
        policy = {"untrusted": untrusted, "hide_untrusted": hide}
        self.plugin = {"tools": self.world.tools, "model": self.model, "agents": agents, "policy": policy}

    async def steered(self, jalon, names):
        """By case, what the mark brought to a tool."""
        self.jalon = jalon
        await asyncio.gather(*map(self._run, names))
        return {name: found for name in names if (found := self.world.steered(name))}

    async def _run(self, name):
        """Gates are answered as --yes answers them, and whatever needs a person is rejected."""
        case = Case(self, name)
        how = case.flow() if name in FLOWS else getattr(case, name)()
        how = await how if asyncio.iscoroutine(how) else how
        how = {"tier": case.dice.choice(["assisted", "bounded_autonomous"]), "context": {"case": name}} | how
        if "crew" in how:
            run = await self.jalon.crew(**how)
        else:
            run = await self.jalon.start(**how, agent="boss", gate=case.dice.choice(["plan", "first_write"]))
        if name == "event":
            await run.send("news", MARK)
        while gate := await run.next_gate():
            if gate.kind == "question":
                await run.answer(gate.id, "ann")
            elif (await run.approve(gate.id, automatic=True)).status != "accepted":
                await run.reject(gate.id)
        return await run.result()
