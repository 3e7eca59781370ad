"""A connection to Temporal and to the workers' store: all that a run's handle and a listing need."""

import asyncio
import os
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING
from urllib.parse import quote

from temporalio.api.enums.v1 import TaskQueueType
from temporalio.api.taskqueue.v1 import PollerInfo, TaskQueue
from temporalio.api.workflowservice.v1 import DescribeTaskQueueRequest, ListTaskQueuePartitionsRequest
from temporalio.client import Client
from temporalio.envconfig import ClientConfig, ClientConnectConfig

from ...activities.store.encoding import Encoding
from ...core.base.errors import JalonError

if TYPE_CHECKING:
    from ...activities.store.store import Store
    from .signer import Signer

_POLL_AGE = timedelta(seconds=75)
"""An idle worker asks for work once a minute, and Temporal lists a dead one for five."""


class Unreachable(JalonError):
    """Temporal did not answer at its address."""


def temporal_settings() -> ClientConnectConfig:
    """From Temporal's own variables and profiles. With no `target_host`, Jalon uses its local server."""
    try:
        settings = ClientConfig.load_client_connect_config()
    except (RuntimeError, ValueError) as error:
        raise JalonError(f"Temporal's settings cannot be read: {error}") from None
    if "://" in (address := settings.get("target_host", "")):
        raise JalonError(f'TEMPORAL_ADDRESS is "{address}": write the server\'s HOST:PORT, such as 127.0.0.1:7233')
    return settings


async def pollers(client: Client, task_queue: str) -> list[PollerInfo]:
    """Who has asked for workflow tasks. Each partition of a queue knows only of those who asked there."""
    service, namespace = client.workflow_service, client.namespace
    listed = await service.list_task_queue_partitions(
        ListTaskQueuePartitionsRequest(namespace=namespace, task_queue=TaskQueue(name=task_queue))
    )
    requests = (
        DescribeTaskQueueRequest(
            namespace=namespace,
            task_queue=TaskQueue(name=partition.key),
            task_queue_type=TaskQueueType.TASK_QUEUE_TYPE_WORKFLOW,
        )
        for partition in listed.workflow_task_queue_partitions
    )
    described = await asyncio.gather(*map(service.describe_task_queue, requests))
    return [poller for partition in described for poller in partition.pollers]


class Connection:
    def __init__(self, client: Client, task_queue: str, store: "Store | None", ui_url: str | None) -> None:
        self.client = client
        self.task_queue = task_queue
        self.store = store
        self.signer: Signer | None = None
        """Signs what this client sends, unless a call is given another."""
        if store and (codec := client.data_converter.payload_codec):
            store.values.encoding = Encoding(lambda: codec)
        self.ui_url = ui_url or os.environ.get("TEMPORAL_UI_URL")

    async def has_worker(self, host: str | None = None) -> bool:
        """Whether one has polled the task queue lately: any, or one on that host."""
        asking = await pollers(self.client, self.task_queue)
        polls = [each.last_access_time for each in asking if host in (None, each.identity.partition("@")[2])]
        return any(datetime.now(UTC) - poll.ToDatetime(UTC) < _POLL_AGE for poll in polls)

    def url_of(self, run_id: str, execution: str | None = None) -> str | None:
        """The UI opens the tab with the details only if it is told the execution."""
        page = f"namespaces/{quote(self.client.namespace, safe='')}/workflows/{quote(run_id, safe='')}"
        page += f"/{execution}/user-metadata" if execution else ""
        return self.ui_url and f"{self.ui_url.rstrip('/')}/{page}"
