"""Whether the namespace has Jalon's search attributes. Setting one that it lacks would leave a run stuck."""

import time
from datetime import timedelta

from temporalio import activity
from temporalio.service import RPCError

from ...core.contracts.workflows import AGENT_ATTRIBUTE, STATUS_ATTRIBUTE

_FRESH_SECONDS = 60


class SearchAttributes:
    def __init__(self) -> None:
        self._answer = False
        self._until = 0.0

    async def registered(self) -> bool:
        """Asks by a query, since listing them takes an operator's rights, which Temporal Cloud gives no worker."""
        if time.monotonic() >= self._until:
            query = f"{STATUS_ATTRIBUTE} = 'none' AND {AGENT_ATTRIBUTE} = 'none'"
            try:
                await activity.client().count_workflows(query, rpc_timeout=timedelta(seconds=2))
                self._answer = True
            except RPCError:
                self._answer = False
            self._until = time.monotonic() + _FRESH_SECONDS
        return self._answer
