"""The server's handlers. None of them sends a decision, so a client cannot approve its own call."""

from importlib.metadata import version
from typing import Annotated, Any
from uuid import uuid4

from mcp import types
from mcp.server import Server, ServerRequestContext
from pydantic import Field, ValidationError

from ...core.base.data import Authored, JsonObject, digest_of
from ...core.base.errors import JalonError, faults_of
from ...core.base.tools import ToolSpec, wire_name
from ...core.contracts.workflows import RUN, RunRequest
from ...core.outside.results import call_result, plan_result
from ...core.plans.plan import Plan
from ...core.plans.reading import plan_data, plan_from
from ..client.calls import granted_tools, result_of
from ..client.jalon import Jalon
from .messages import WAIT, answer, listed, refusal

SUBMIT = "jalon_submit_plan"
_CALL, _PLAN = "mcp-call-", "mcp-plan-"
_CALL_SECONDS = 20
_WAIT_SECONDS = 45
"""Clients give a request up after about a minute."""
_INSTRUCTIONS = (
    "A call that changes something may need a person's approval. It then answers that it is pending, with a link. "
    f"Give the user the link, and call {WAIT} for the outcome. Never repeat a pending call. "
    f"To have several calls approved at once, use {SUBMIT}."
)


class _Wait(Authored):
    run: str
    seconds: Annotated[float, Field(ge=0, le=_WAIT_SECONDS)] = _WAIT_SECONDS


class _Submit(Authored):
    plan: Plan


_OWN = (
    types.Tool(
        name=WAIT,
        description="Wait for the outcome of a pending call or plan. If it is still pending, call this again.",
        input_schema=_Wait.model_json_schema(),
        annotations=types.ToolAnnotations(read_only_hint=True),
    ),
    types.Tool(
        name=SUBMIT,
        description=(
            "Ask for one approval of several calls of this server's tools, which are then made for you. Each step has "
            'an `id`, a `tool` and its `args`. An argument may take from an earlier step, as in "{{order.total}}". '
            "Writes are made in the order listed. You get the plan's `result`, by default the last step's output."
        ),
        input_schema=_Submit.model_json_schema(),
        annotations=types.ToolAnnotations(read_only_hint=False),
    ),
)


class ToolServer:
    def __init__(self, jalon: Jalon, agent: str | None, inbox_url: str) -> None:
        self._jalon = jalon
        self._agent = agent
        self._inbox_url = inbox_url
        self._id = uuid4().hex
        self.tools: dict[str, ToolSpec] = {}
        """By the names that they are served under."""
        self.server = Server(
            "jalon",
            version=version("jalon"),
            instructions=_INSTRUCTIONS,
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
        )

    async def read_tools(self) -> None:
        granted = await granted_tools(self._jalon, self._agent)
        tools = {wire_name(spec.name): spec for spec in granted.tools}
        if taken := tools.keys() & {WAIT, SUBMIT}:
            raise JalonError(f'"{min(taken)}" is the name of one of the server\'s own tools: rename yours')
        self._agent, self.tools = granted.agent, tools

    async def _list_tools(self, *_: Any) -> types.ListToolsResult:
        await self.read_tools()
        return types.ListToolsResult(tools=[*(listed(name, spec) for name, spec in self.tools.items()), *_OWN])

    async def _call_tool(
        self, context: ServerRequestContext[Any, Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        session = context.request and context.request.headers.get("mcp-session-id")
        thread, args = f"mcp-{digest_of(self._id, session or None)[:16]}", params.arguments or {}
        try:
            if params.name == WAIT:
                return await self._wait(_Wait.model_validate(args))
            if params.name == SUBMIT:
                return await self._submit(args.get("plan"), thread)
            return await self._call(params.name, args, thread)
        except ValidationError as error:
            return refusal(f'bad arguments for "{params.name}": {faults_of(error)}')
        except JalonError as error:
            return refusal(str(error))

    async def _call(self, name: str, args: JsonObject, thread: str) -> types.CallToolResult:
        tool, run = self._own_name(name), _CALL + uuid4().hex[:16]
        result = await self._jalon.call(tool, args, id=run, thread=thread, agent=self._agent, timeout=_CALL_SECONDS)
        return answer(result, self._inbox_url, self.tools.get(name))

    async def _submit(self, given: object, thread: str) -> types.CallToolResult:
        plan = plan_from(given)
        steps = tuple(step.model_copy(update={"tool": step.tool and self._own_name(step.tool)}) for step in plan.steps)
        written = plan_data(plan.model_copy(update={"steps": steps}))
        request = RunRequest(plan=written, agent=self._agent, thread=thread, outside=True)
        run = await self._jalon.launch(RUN, request, plan.goal, _PLAN + uuid4().hex[:16])
        result = await result_of(self._jalon, run.id, wait=False, timeout=_CALL_SECONDS, read=plan_result)
        return answer(result, self._inbox_url)

    async def _wait(self, task: _Wait) -> types.CallToolResult:
        """A client that has connected again may still collect its outcome. No client may read any other run."""
        if not task.run.startswith((_CALL, _PLAN)) or (await self._jalon.get(task.run).report()).agent not in (
            self._agent,
            "",
        ):
            raise JalonError(f'run "{task.run}" was not started through this server: give the run of a pending call')
        read = plan_result if task.run.startswith(_PLAN) else call_result
        return answer(
            await result_of(self._jalon, task.run, wait=True, timeout=task.seconds, read=read), self._inbox_url
        )

    def _own_name(self, served: str) -> str:
        return self.tools[served].name if served in self.tools else served
