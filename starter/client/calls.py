"""Making one call for an outside agent, and waiting for as much of its outcome as the agent wants."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from uuid import uuid4

from pydantic import ValidationError
from temporalio.client import WorkflowFailureError
from temporalio.common import RawValue
from temporalio.exceptions import ApplicationError
from temporalio.service import RPCError

from ...core.base.data import JsonObject, to_json
from ...core.base.errors import JalonError, faults_of
from ...core.contracts.outside import TOOLS, GrantedTools, ToolsRequest
from ...core.contracts.workflows import TASK_TIMEOUT, RunRequest
from ...core.documents import check_nesting
from ...core.outside.results import CallResult, call_result
from ...core.reports.report import Report
from ...workflows.engine.payloads import payload
from .connection import Connection
from .handle import Launcher, RunHandle
from .reports import memo_of

_LISTING_TIMEOUT = timedelta(seconds=50)
_LOOK_SECONDS = 0.1


def call_request(tool: str, args: JsonObject | None, **fields: object) -> RunRequest:
    check_nesting(args)
    try:
        to_json(args).encode()
        return RunRequest.model_validate({"call": {"tool": tool, "args": {} if args is None else args}, **fields})
    except ValidationError as error:
        raise JalonError(f"cannot make the call: {faults_of(error)}") from None
    except (TypeError, ValueError) as error:
        raise JalonError(f"a call's arguments hold only JSON data: {error}") from None


async def result_of(
    jalon: Launcher,
    run: str,
    *,
    wait: bool,
    timeout: float | None,
    read: Callable[[Report], CallResult] = call_result,
) -> CallResult:
    """Once the run has ended, or is at a gate unless it is to `wait`, or `timeout` seconds have passed."""
    handle = RunHandle(jalon, run)
    report = None
    with suppress(TimeoutError):
        async with asyncio.timeout(timeout):
            report = await (handle.result() if wait else _at_rest(jalon, handle))
    report = report or await handle.report()
    if report.joined:
        first = await result_of(jalon, report.joined, wait=wait, timeout=timeout, read=read)
        return first.model_copy(update={"joined": True})
    return read(report)


async def _at_gate(jalon: Connection, run: RunHandle) -> Report:
    """It looks at the memo, which costs the worker nothing. `watch` would slow down a call that needs nobody."""
    while True:
        await asyncio.sleep(_LOOK_SECONDS)
        with suppress(RPCError):  # waiting for the result meets the same trouble, and knows what it means
            memo = await memo_of(await jalon.client.get_workflow_handle(run.id).describe())
            if memo and memo.gates and (report := await run.report()).gates:
                return report


async def _at_rest(jalon: Connection, run: RunHandle) -> Report:
    tasks = [asyncio.create_task(run.result()), asyncio.create_task(_at_gate(jalon, run))]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        return next(task for task in tasks if task in done).result()
    finally:
        for task in tasks:
            task.cancel()


async def granted_tools(jalon: Connection, agent: str | None) -> GrantedTools:
    try:
        listed = await jalon.client.execute_workflow(
            TOOLS,
            payload(ToolsRequest(agent=agent)),
            id=f"tools-{uuid4().hex}",
            task_queue=jalon.task_queue,
            result_type=RawValue,
            execution_timeout=_LISTING_TIMEOUT,
            task_timeout=TASK_TIMEOUT,
            request_eager_start=True,
        )
    except WorkflowFailureError as error:
        if isinstance(error.cause, ApplicationError):
            raise JalonError(error.cause.message) from None
        raise JalonError("no worker has listed the agent's tools: start one with `jalon worker`") from None
    return GrantedTools.model_validate_json(listed.payload.data)
