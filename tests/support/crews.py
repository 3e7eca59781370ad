"""A model that plays every agent of a crew, each from a script of its own, and crews for it to play."""

import re
from collections import defaultdict

from jalon.starter.testing import ScriptedModel

_KINDS = {
    "You choose the agent": "claim",
    "You review an agent": "review",
    "You check an agent": "critic",
    "You restate": "typing",
}


def call(tool, /, **args):
    return ScriptedModel.calling((tool, args))


def delegate(agent, task="help", **more):
    return call("delegate_work", agent=agent, task=task, **more)


def spawn(role, task="help", **more):
    return "spawn_agent", {"role": role, "goal": "Be of use", "task": task, **more}


class Troupe(ScriptedModel):
    """Scripts go by role, by a kind of `_KINDS`, or by ROLE_asked. The last reply of each is given ever after."""

    def __init__(self, **scripts):
        super().__init__(*[self._play] * 5_000)
        scripts = {"critic": {"corrections": []}} | scripts
        self._scripts = {part: list(each) if isinstance(each, list) else [each] for part, each in scripts.items()}
        self.heard = defaultdict(list)

    def _play(self, prompt):
        role = re.search(r"The agent's role:\n(\w+)", prompt)
        part = next((kind for opening, kind in _KINDS.items() if opening in prompt), None)
        part = part or role[1] + "_asked" * ("Another agent asks you" in prompt)
        self.heard[part].append(prompt)
        script = self._scripts[part]
        reply = script.pop(0) if len(script) > 1 else script[0]
        return reply(prompt) if callable(reply) else reply


def agent(*tools, delegates=False, **more):
    return {"tools": list(tools), "allowDelegation": delegates, **more}


def task(agent=None, *dependencies, description="Do it", **more):
    return {"description": description, "agent": agent, "dependencies": list(dependencies), **more}


def crew(agents, tasks=None, **more):
    return {"goal": "Serve", "agents": agents, "tasks": tasks or {}, **more}


def statuses(report):
    return {name: task.status for name, task in report.tasks.items()}


def tree(report):
    return [(child.id.removeprefix(report.id), child.agent, child.status) for child in report.children]
