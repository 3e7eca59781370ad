"""Which inputs a workflow believes. These hold events and a run's identity, so no client may give one."""

from typing import Any

from pydantic import ValidationError
from temporalio import workflow

from ...core.contracts.tree import ChildInput
from ...core.contracts.workflows import Continuation, RunRef


def own_continuation(given: Any) -> Continuation | None:
    """A retry or a cron tick also continues an execution, but with an input written before its run id was known."""
    info = workflow.info()
    if not info.continued_run_id:
        return None
    try:
        continuation = Continuation.model_validate(given)
    except ValidationError:
        return None
    run = continuation.continued
    is_root = run.id == run.root == info.workflow_id and run.origin == info.first_execution_run_id
    return continuation if is_root or _is_own_child_id(run) else None


def assignment_from_parent(given: Any) -> ChildInput | None:
    try:
        assignment = ChildInput.model_validate(given)
    except ValidationError:
        return None
    return assignment if _is_own_child_id(assignment.assigned) else None


def started_by(run: str) -> bool:
    """Whether that run is this workflow's parent, and named it."""
    info = workflow.info()
    return info.parent is not None and info.parent.workflow_id == run == info.workflow_id.rpartition("/")[0]


def _is_own_child_id(run: RunRef) -> bool:
    return run.id == workflow.info().workflow_id != run.root and started_by(run.id.rpartition("/")[0])
