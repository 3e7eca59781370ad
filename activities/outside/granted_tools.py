"""An agent's tools, as a run of that agent would have them."""

from ...core.config.settings import Options
from ...core.contracts.outside import LIST_TOOLS, GrantedTools, ToolsRequest
from ..runs.resolved_agent import ResolvedAgent
from ..runtime.context import ActivityContext
from ..runtime.handler import serves


@serves(LIST_TOOLS)
async def list_tools(context: ActivityContext, request: ToolsRequest) -> GrantedTools:
    resolved = await ResolvedAgent.of(context.resources, request.agent, Options())
    roster = (await resolved.among_peers(context.resources)).roster
    tools = roster.introduced(resolved.name, resolved.tools) if roster else resolved.tools
    return GrantedTools(agent=resolved.name, tools=tuple(tools.values()))
