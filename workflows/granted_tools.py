"""Asking a worker for an agent's tools, on behalf of a client that has no configuration."""

from typing import Any

from pydantic import ValidationError
from temporalio import workflow
from temporalio.common import RawValue
from temporalio.exceptions import ApplicationError

from ..core.base.limits import MAX_PAYLOAD_BYTES
from ..core.contracts.outside import LIST_TOOLS, TOOLS, ToolsRequest
from ..core.contracts.workflows import RunRef
from .engine.activity_runner import ActivityRunner
from .engine.event_log import EventLog
from .engine.failures import PermanentFailure
from .engine.payloads import payload


@workflow.defn(name=TOOLS, sandboxed=False)
class ToolsWorkflow:
    """It changes nothing, and so keeps no journal."""

    @workflow.run
    async def run(self, *given: Any) -> RawValue:
        info = workflow.info()
        log = EventLog(RunRef(id=info.workflow_id, root=info.workflow_id, origin=info.run_id))
        try:
            request = ToolsRequest.model_validate(given[0] if len(given) == 1 else None)
            granted = await ActivityRunner(log).execute(LIST_TOOLS, request, local=True)
            if len(granted.wire()) > MAX_PAYLOAD_BYTES:
                raise PermanentFailure(f'agent "{granted.agent}" has too many tools to list: grant it fewer')
        except ValidationError:
            raise ApplicationError('give one JSON object: {"agent": NAME}', type="failed", non_retryable=True) from None
        except PermanentFailure as error:
            raise ApplicationError(str(error), type="failed", non_retryable=True) from None
        return payload(granted)
