"""Starting a run as the child of a host application's own workflow."""

from collections.abc import Sequence
from dataclasses import dataclass

from temporalio import workflow
from temporalio.common import RawValue, WorkflowIDReusePolicy
from temporalio.exceptions import ApplicationError, ChildWorkflowError

from ..core.base.data import JsonObject
from ..core.base.errors import JalonError
from ..core.base.limits import KB, MAX_PAYLOAD_BYTES
from ..core.config.settings import Options
from ..core.contracts.workflows import RUN, TASK_TIMEOUT, RunRequest
from ..core.plans.plan import Plan
from ..core.reports.report import Report
from ..core.runs.requests import check_run_id, check_sizes
from .engine.payloads import payload
from .engine.visibility import initial_visibility


@dataclass(frozen=True)
class ChildRun:
    """A run like any other: its gates are answered under its own id, not through its parent."""

    handle: workflow.ChildWorkflowHandle[object, RawValue]

    @property
    def id(self) -> str:
        return self.handle.id

    async def result(self) -> Report:
        """A run that fails gives its report too. One that Temporal cancels or terminates raises ChildWorkflowError."""
        try:
            return Report.model_validate_json((await self.handle).payload.data)
        except ChildWorkflowError as error:
            if isinstance(error.cause, ApplicationError) and error.cause.details:
                return Report.model_validate(error.cause.details[0])
            raise


async def start_run(
    request: str = "",
    *,
    plan: Plan | JsonObject | str | None = None,
    agent: str | None = None,
    inputs: JsonObject | None = None,
    context: JsonObject | None = None,
    options: Options | None = None,
    untrusted: Sequence[str] = (),
    by: str | None = None,
    id: str | None = None,
    task_queue: str | None = None,
    parent_close_policy: workflow.ParentClosePolicy = workflow.ParentClosePolicy.REQUEST_CANCEL,
) -> ChildRun:
    """`plan` may be the text of a plan file. Temporal's default policy, to terminate, could cut a write short."""
    written = plan.model_dump(mode="json", exclude_defaults=True) if isinstance(plan, Plan) else plan
    try:
        run = check_run_id(f"run-{workflow.uuid4().hex[:10]}" if id is None else id)
        fields = {
            "inputs": inputs or {},
            "context": context or {},
            "options": options or Options(),
            "untrusted": untrusted,
        }
        given = RunRequest.model_validate({"request": request, "plan": written, "agent": agent, "by": by, **fields})
        check_sizes(given)
        if (size := len(given.wire())) > MAX_PAYLOAD_BYTES:
            raise JalonError(f"{size // KB:,} KB is more than Temporal carries: pass a path or an id to a tool")
    except (JalonError, ValueError) as error:  # as they are, they would leave the host's workflow stuck
        raise ApplicationError(f"cannot start the run: {error}", type="Refused", non_retryable=True) from None
    return ChildRun(
        await workflow.start_child_workflow(
            RUN,
            payload(given),
            id=run,
            task_queue=task_queue,
            result_type=RawValue,
            id_reuse_policy=WorkflowIDReusePolicy.REJECT_DUPLICATE,
            parent_close_policy=parent_close_policy,
            task_timeout=TASK_TIMEOUT,
            **initial_visibility(request or (str(written.get("goal", "")) if isinstance(written, dict) else "")),
        )
    )
