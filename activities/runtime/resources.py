"""What a worker has to work with."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from ...core.base.errors import Invalid, JalonError, Problem, did_you_mean
from ...core.base.tools import ToolSpec
from ...core.config.policy import Policy
from ...core.config.settings import Agent, Options
from ..approvers.keyring import Keyring
from ..approvers.notifications import Notifier
from ..models.gateway import Models
from ..specialists.panel import Panel
from ..store.store import Store
from ..tools.functions import Function
from ..tools.toolbox import Toolbox
from ..tree.message_handlers import MessageHandlers
from .liveness import WorkerLiveness
from .search_attributes import SearchAttributes
from .value_cache import ValueCache


@dataclass(frozen=True)
class WorkerResources:
    toolbox: Toolbox
    models: Models
    agents: Mapping[str, Agent]
    store: Store
    liveness: WorkerLiveness
    deps: Any = None
    panel: Panel = field(default_factory=Panel)
    hooks: Mapping[str, Function] = field(default_factory=dict[str, Function])
    keyring: Keyring = field(default_factory=Keyring)
    notifier: Notifier = field(default_factory=Notifier)
    remind_after: timedelta | None = None
    handlers: MessageHandlers = field(default_factory=MessageHandlers)
    policy: Policy | None = None
    """The top-level one, which crews are held to. Each agent has its own already."""
    rule_functions: Mapping[str, Function] = field(default_factory=dict[str, Function])
    defaults: Options = field(default_factory=Options)
    """Beneath the settings of a crew's agents."""
    value_cache: ValueCache = field(default_factory=ValueCache)
    search_attributes: SearchAttributes = field(default_factory=SearchAttributes)

    def agent(self, name: str | None) -> tuple[str, Agent]:
        """The agent of that name or, with none, the only one."""
        if name is None and len(self.agents) == 1:
            (name,) = self.agents
        if (name := name or "default") in self.agents:
            return name, self.agents[name]
        known = ", ".join(self.agents)
        if name == "default":
            raise JalonError(f"there are several agents: choose one of {known} with --agent")
        raise JalonError(f'unknown agent "{name}"{did_you_mean(name, self.agents) or f": choose from {known}"}')

    async def tools_of(self, name: str, agent: Agent) -> dict[str, ToolSpec]:
        try:
            return await self.toolbox.granted(agent.tools)
        except Invalid as error:
            raise Invalid([Problem(message=f'agent "{name}": {each}') for each in error.problems]) from None
