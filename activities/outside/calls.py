"""Beginning a run of one call, unless an equal write of its thread is still unsettled."""

from temporalio import activity
from temporalio.client import WorkflowExecutionStatus
from temporalio.service import RPCError, RPCStatusCode

from ...core.base.data import JsonObject
from ...core.base.errors import JalonError
from ...core.base.tools import ToolSpec
from ...core.contracts.workflows import Call
from ...core.kinds import Event
from ...core.outside.calls import is_unsettled, revision_of, write_key
from ...core.runs.events import ModeChosen, Started, Stopping
from ...core.runs.modes import ModeChoice
from ..calls.binding import pinned_tool
from ..runtime.context import ActivityContext, blocking
from ..tools.context import ToolError
from ..tools.threads import computed


async def call_events(
    context: ActivityContext, started: Started, call: Call, tool: ToolSpec | None, caller: JsonObject
) -> tuple[Event, ...]:
    """`caller` is the request's context."""
    fingerprint = started.thread and tool and tool.writes and await _fingerprint(context, tool, call)
    if fingerprint and (joined := await joining(context, started, caller, fingerprint)):
        return joined
    chosen = ModeChosen(choice=ModeChoice(mode="orchestrated", reasons=("it is one call",)))
    return started, chosen, revision_of(call, tool, context.keep, traced=started.untrusted is not None)


async def joining(context: ActivityContext, started: Started, caller: JsonObject, work: str) -> tuple[Event, ...]:
    """All the events of a run that leaves its work to another. None if the work is its own to do."""
    if not started.thread:
        return ()
    first = await _run_that_makes(context, write_key(started.thread, started.setup.agent, caller, work))
    if first == context.run.id:
        return ()
    reason = f'run "{first}" already has an equal write, whose outcome stands for this one'
    return started.model_copy(update={"joined": first}), Stopping(status="cancelled", reason=reason)


async def _fingerprint(context: ActivityContext, spec: ToolSpec, call: Call) -> str | None:
    """None if the arguments do not fit, which the run then finds and records as any other would."""
    tool = await pinned_tool(context, spec.name, spec.digest)
    try:
        return await computed(lambda: tool.bind(call.args).fingerprint)
    except JalonError:
        return None


async def _run_that_makes(context: ActivityContext, key: str) -> str:
    settled = None
    while True:
        holder = await blocking(context.store.thread_writes.take, key, context.run.id, settled)
        if holder == context.run.id or await _is_unsettled(context, holder):
            return holder
        settled = holder


async def _is_unsettled(context: ActivityContext, run: str) -> bool:
    # Temporal first: once it says that a run is closed, the journal has all that it will ever have.
    try:
        running = (await activity.client().get_workflow_handle(run).describe()).status in (
            WorkflowExecutionStatus.RUNNING,
            WorkflowExecutionStatus.CONTINUED_AS_NEW,
        )
    except RPCError as error:
        if error.status != RPCStatusCode.NOT_FOUND:
            raise ToolError(f'Temporal cannot say whether run "{run}" has ended: {error}', retry=True) from error
        running = False
    return is_unsettled(await context.state(run), running=running)
