"""An agent as one run has it: with the caller's options, and the worker's tools, models and policy."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from temporalio import activity

from ...core.base.data import JsonObject
from ...core.base.errors import Invalid, Problem
from ...core.base.tools import ToolSpec
from ...core.config.policy import Policy
from ...core.config.settings import Agent, Options
from ...core.contracts.activities import AgentSnapshot
from ...core.plans.plan import Plan
from ...core.plans.validation import Checked, ValidationContext, validate
from ...core.policy.checking import check_not_looser, faults_in
from ...core.policy.trust import under
from ...core.runs.events import VERSION, Setup
from ...core.tree.agents import AgentRegistry, Member, has_peers
from ..runtime.context import ActivityContext
from ..runtime.resources import WorkerResources

ROLES = ("planner", "critic", "step", "direct")


@dataclass(frozen=True)
class ResolvedAgent:
    name: str
    agent: Agent
    tools: dict[str, ToolSpec]
    models: dict[str, str]
    roster: AgentRegistry | None = None
    held_to: tuple[Policy, ...] = ()
    """The policies of the runs above it."""

    @property
    def policies(self) -> tuple[Policy, ...]:
        own = self.agent.policy
        return self.held_to if own is None or own in self.held_to else (*self.held_to, own)

    @classmethod
    async def of(
        cls, resources: WorkerResources, name: str | None, options: Options, plan: Plan | None = None
    ) -> "ResolvedAgent":
        name, agent = resources.agent(name)
        if agent.policy and agent.policy.lock_tier:
            check_not_looser(agent, agent.given(options))
        if plan:
            asked = plan.model_dump(include={"gate", "on_failure", "eager"}, exclude_none=True)
            agent = agent.given(Options(**asked))
        return await cls.as_agent(resources, name, agent.given(options))

    @classmethod
    async def as_agent(cls, resources: WorkerResources, name: str, agent: Agent) -> "ResolvedAgent":
        models = {role: model for role in ROLES if (model := resources.models.name(role, agent.model))}
        tools = await resources.tools_of(name, agent)
        if agent.policy:
            await _check_policy(resources, agent.policy, tools)
            agent = agent if "gate" in agent.model_fields_set else agent.given(Options(gate="first_write"))
        return cls(name, agent, tools, models)

    async def among_peers(self, resources: WorkerResources) -> "ResolvedAgent":
        """With the configuration's other agents, if it can address them. They have its model unless they name one."""
        if not has_peers(self.tools):
            return self
        members: list[Member] = []
        # A root that undoes its tree's writes must find them all still standing.
        shared = {"on_failure": "stop"} if self.agent.on_failure == "undo" else {}
        for name, agent in {**resources.agents, self.name: self.agent}.items():
            agent = agent.model_copy(update={"model": agent.model or self.agent.model, **shared})
            members.append((await self.as_agent(resources, name, agent)).member(resources))
        return replace(self, roster=AgentRegistry.of(members))

    def member(self, resources: WorkerResources) -> Member:
        intents = resources.handlers.intents(self.name)
        return Member(name=self.name, agent=self.agent, tools=self.tools, models=self.models, intents=intents)

    def check(self, resources: WorkerResources, plan: Plan, inputs: JsonObject | None) -> Checked:
        ungranted = set(resources.toolbox.names()) - self.tools.keys()
        steps, has_model = self.agent.limits.steps, "step" in self.models
        readers = resources.toolbox.readers
        return validate(plan, ValidationContext(self.tools, ungranted, inputs, (), steps, has_model, readers))

    async def setup(self, context: ActivityContext) -> Setup:
        policies, tools, roster = self.policies, self.tools, None
        if self.roster:
            roster = context.keep(self.roster.model_dump(mode="json")).reference()
            tools = self.roster.introduced(self.name, self.tools)
        tools = {name: under(policies, spec) for name, spec in tools.items()}
        brief = AgentSnapshot(agent=self.agent, tools=tools, policies=policies, roster=roster)
        untrusted = {policy.untrusted for policy in policies}
        return Setup(
            version=VERSION,
            agent=self.name,
            options=Options.model_construct(**{name: getattr(self.agent, name) for name in Options.model_fields}),
            limits=self.agent.limits,
            tools={name: spec.pin() for name, spec in tools.items()},
            brief=context.keep(brief.model_dump(mode="json")).reference(),
            models=self.models,
            max_iterations=self.agent.max_iterations,
            hooks=tuple(context.resources.hooks) if context.run.id == context.run.root else (),
            notify=len(context.resources.notifier) or None,
            remind_after=context.resources.remind_after,
            approvers=context.resources.keyring.electorate,
            policy=bool(policies),
            untrusted="deny" if "deny" in untrusted else "ask" if "ask" in untrusted else None,
            hide_untrusted=any(policy.hide_untrusted for policy in policies),
            searchable=activity.in_activity() and await context.resources.search_attributes.registered(),
        )


async def _check_policy(resources: WorkerResources, policy: Policy, granted: Mapping[str, ToolSpec]) -> None:
    """Against the MCP servers that this agent uses. All else was checked when the worker started."""
    toolbox = resources.toolbox
    if used := {server for server in toolbox.servers if any(name.startswith(f"{server}.") for name in granted)}:
        tools = toolbox.local() | await toolbox.granted([f"{server}.*" for server in sorted(used)])
        if faults := list(faults_in(policy, tools, set(toolbox.servers) - used)):
            raise Invalid([Problem(message=fault) for fault in faults])
