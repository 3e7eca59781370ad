"""What a worker has to work with."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ..core.errors import Invalid, JalonError, Problem, did_you_mean
from ..core.settings import Agent, Options
from ..core.tools import ToolSpec
from .crews.handlers import Handlers
from .models.gateway import Models
from .panels.panel import Panel
from .presence import Presence
from .search import SearchAttributes
from .shelf import Shelf
from .store.store import Store
from .tools.functions import Function
from .tools.toolbox import Toolbox


@dataclass(frozen=True)
class Site:
    toolbox: Toolbox
    models: Models
    agents: Mapping[str, Agent]
    store: Store
    presence: Presence
    deps: Any = None
    panel: Panel = field(default_factory=Panel)
    hooks: Mapping[str, Function] = field(default_factory=dict[str, Function])
    handlers: Handlers = field(default_factory=Handlers)
    defaults: Options = field(default_factory=Options)
    """Beneath the settings of a crew's agents."""
    shelf: Shelf = field(default_factory=Shelf)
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
