"""A worker's policies, made ready: each rule is named, each function is loaded, and all are held against the tools."""

from collections.abc import Callable, Mapping
from typing import Any

from ..activities.tools.functions import Function
from ..activities.tools.toolbox import Toolbox
from ..core.base.errors import Invalid, JalonError, Problem
from ..core.config.policy import Policy, Rule
from ..core.config.settings import Agent
from ..core.policy.checking import faults_in
from ..core.policy.rules import NAMES


class Policies:
    def __init__(self, general: Policy | None, agents: Mapping[str, Agent]) -> None:
        self.functions: dict[str, Function] = {}
        self.general = general and self._named(general, "")
        self.agents = {name: self._held(name, agent) for name, agent in agents.items()}

    @property
    def rules(self) -> list[Rule]:
        policies = filter(None, (self.general, *(agent.policy for agent in self.agents.values())))
        return [rule for policy in policies for rule in policy.rules]

    def check(self, toolbox: Toolbox) -> None:
        """The tools of MCP servers are checked when a run starts, since listing them takes a connection."""
        policies = filter(None, (self.general, *(agent.policy for agent in self.agents.values())))
        faults = dict.fromkeys(
            fault for each in policies for fault in faults_in(each, toolbox.local(), toolbox.servers)
        )
        if faults:
            raise Invalid([Problem(message=fault) for fault in faults])

    def _held(self, name: str, agent: Agent) -> Agent:
        policy = self._named(agent.policy, f" of agent {name}").over(self.general) if agent.policy else self.general
        return agent.model_copy(update={"policy": policy}) if policy else agent

    def _named(self, policy: Policy, whose: str) -> Policy:
        rules = (self._rule(rule, f"rule {number}{whose}") for number, rule in enumerate(policy.rules, 1))
        return policy.model_copy(update={"rules": tuple(rules)})

    def _rule(self, rule: Rule, number: str) -> Rule:
        """A run keeps its rules, so a function is known by a name that only the same rule gives it again."""
        name = f'rule "{rule.name}"' if rule.name else number
        if rule.function is None:
            return rule.model_copy(update={"name": name})
        if isinstance(loaded := rule.function, str):
            raise JalonError(f"{name}: give the function itself, or load the policy from a configuration file")
        function = Function(loaded, f"the function of {name}")
        function.expect([*NAMES, "tool"])
        key = f"{getattr(loaded, '__name__', 'function')} ({number})"
        self.functions[key] = function
        return rule.model_copy(update={"name": name, "function": key})


def with_functions(policy: Policy | None, load: Callable[[str], Any]) -> Policy | None:
    """With each "file.py:name" replaced by the function that it names."""
    if policy is None or not any(isinstance(rule.function, str) for rule in policy.rules):
        return policy
    rules = (
        rule.model_copy(update={"function": load(rule.function)}) if isinstance(rule.function, str) else rule
        for rule in policy.rules
    )
    return policy.model_copy(update={"rules": tuple(rules)})
