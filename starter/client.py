"""The client: starting runs and finding them again."""

import asyncio
import os
import re
from collections.abc import AsyncGenerator, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, Unpack
from urllib.parse import quote
from uuid import uuid4

from pydantic import ValidationError
from temporalio.api.enums.v1 import TaskQueueType
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import DescribeTaskQueueRequest
from temporalio.client import Client
from temporalio.common import WorkflowIDReusePolicy
from temporalio.converter import DataConverter
from temporalio.envconfig import ClientConfig, ClientConnectConfig
from temporalio.exceptions import WorkflowAlreadyStartedError

from ..activities.store.encoding import Encoding
from ..activities.telemetry.traces import start_trace
from ..core.contracts.crews import CrewRequest
from ..core.contracts.workflows import CREW, ROOT_TYPES, RUN, TASK_TIMEOUT, Request, RunRequest
from ..core.crews.crew import Crew
from ..core.data import JsonObject
from ..core.errors import JalonError
from ..core.journal import Listing
from ..core.panels.answers import Answer
from ..core.panels.holdings import Holding
from ..core.panels.selection import Selection
from ..core.plans.plan import Plan
from ..core.runs.decisions import faults_of
from ..core.runs.requests import check_run_id, check_sizes
from ..core.settings import Options
from ..worker.configuration import Project, load_project
from ..workflows.dispatch import payload
from ..workflows.display import first_shown
from .crews import crew_to_send
from .handle import RunHandle
from .listings import list_runs, recorded_listing
from .panels import AskOptions, answer_in, holdings, start_question
from .routing import RouteOptions, route_here
from .sending import plan_to_send, stowed
from .server import LocalServer, ServerInfo

if TYPE_CHECKING:
    from ..activities.store.store import Store
    from ..worker.plugin import JalonPlugin

_POLL_AGE = timedelta(seconds=75)
"""An idle worker asks for work once a minute, and Temporal lists a dead one for five."""
_SYSTEMS_WORDS = re.compile(r'Os \{[^}]*message: "([^"]+)"')
"""The SDK wraps them in several layers of Rust's names."""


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


class Jalon:
    """Needs only a Temporal client. With the workers' `store`, reports are whole and need no worker."""

    def __init__(
        self, client: Client, task_queue: str = "jalon", *, store: "Store | None" = None, ui_url: str | None = None
    ) -> None:
        self.client = client
        self.task_queue = task_queue
        self.store = store
        if store and (codec := client.data_converter.payload_codec):
            store.values.encoding = Encoding(lambda: codec)
        self.ui_url = ui_url or os.environ.get("TEMPORAL_UI_URL")
        self.project: Project | None = None
        self.server: ServerInfo | None = None
        """The local server, if that is the one in use."""
        self.started_server = False

    @classmethod
    async def connect(cls, config: Path | str | Project | None = None) -> Self:
        """For a project: to the server that Temporal's own settings name, else to the local one, started if need be."""
        project = config if isinstance(config, Project) else load_project(Path(config) if config else None)
        server, started = None, False
        settings, converter = temporal_settings(), replace(DataConverter.default, payload_codec=project.codec)
        if not (address := settings.get("target_host")):
            server, started = await asyncio.to_thread(LocalServer(project.home).ensure)
            address, settings = server.address, {"namespace": server.namespace}
        try:
            connection: dict[str, Any] = {**settings, "target_host": address}
            client = await Client.connect(**connection, data_converter=converter)
        except (RuntimeError, ValueError) as error:
            cause = found[1] if (found := _SYSTEMS_WORDS.search(str(error))) else error
            raise Unreachable(f"cannot reach Temporal at {address}: check TEMPORAL_ADDRESS ({cause})") from None
        jalon = cls(client, project.configuration.task_queue, store=project.store(), ui_url=server and server.ui_url)
        jalon.project, jalon.server, jalon.started_server = project, server, started
        return jalon

    @asynccontextmanager
    async def worker(self, plugin: "JalonPlugin | None" = None) -> "AsyncGenerator[JalonPlugin]":
        """Hosts a worker in this process, by default the project's. Leaving waits for its activities."""
        from ..worker.plugin import JalonPlugin
        from ..worker.process import working

        plugin = plugin or JalonPlugin.from_config(self.project, **({"store": self.store} if self.store else {}))
        async with working(self.client, self.task_queue, plugin):
            yield plugin

    async def has_worker(self, host: str | None = None) -> bool:
        """Whether one has polled the task queue lately: any, or one on that host."""
        queue = await self.client.workflow_service.describe_task_queue(
            DescribeTaskQueueRequest(
                namespace=self.client.namespace,
                task_queue=TaskQueue(name=self.task_queue),
                task_queue_type=TaskQueueType.TASK_QUEUE_TYPE_WORKFLOW,
            )
        )
        polls = [each.last_access_time for each in queue.pollers if host in (None, each.identity.partition("@")[2])]
        return any(datetime.now(UTC) - poll.ToDatetime(UTC) < _POLL_AGE for poll in polls)

    async def start(
        self,
        request: str = "",
        *,
        plan: Plan | JsonObject | Path | str | None = None,
        agent: str | None = None,
        inputs: JsonObject | None = None,
        context: JsonObject | None = None,
        id: str | None = None,
        **options: Any,
    ) -> RunHandle:
        """Starts a run from a request or a plan. `options` are an agent's, such as `tier` and `budget`."""
        written = None if plan is None else plan_to_send(plan)
        if written is None and not request.strip():
            raise JalonError("there is nothing to do: give a request or a plan")
        try:
            given = RunRequest(
                request=request,
                plan=written,
                agent=agent,
                inputs=inputs or {},
                context=context or {},
                options=Options(**{name: value for name, value in options.items() if value is not None}),
            )
        except ValidationError as error:
            raise JalonError(f"cannot start the run: {faults_of(error)}") from None
        return await self.launch(RUN, given, request or (written or {}).get("goal", ""), id)

    async def crew(
        self,
        crew: Crew | JsonObject | Path | str,
        *,
        inputs: JsonObject | None = None,
        context: JsonObject | None = None,
        id: str | None = None,
        **options: Any,
    ) -> RunHandle:
        """Starts a crew from a file, its text or its data. `options` override the file's, as `tier` and `budget` do."""
        written = crew_to_send(crew, inputs or {})
        try:
            given = CrewRequest(
                crew=written.model_dump(mode="json", exclude_defaults=True),
                inputs=inputs or {},
                context=context or {},
                options=Options(**{name: value for name, value in options.items() if value is not None}),
            )
        except ValidationError as error:
            raise JalonError(f"cannot start the crew: {faults_of(error)}") from None
        return await self.launch(CREW, given, written.title, id)

    async def ask(self, question: str, **options: Unpack[AskOptions]) -> Answer:
        """Puts a question to the specialists, and waits for the answer."""
        return answer_in(await (await self.start_ask(question, **options)).result())

    async def start_ask(self, question: str, **options: Unpack[AskOptions]) -> RunHandle:
        """The same without waiting. The run's reports show each specialist's state under `panel`."""
        return await start_question(self, question, **options)

    async def route(self, question: str, **options: Unpack[RouteOptions]) -> Selection:
        """Whom a question would go to. A client that has no specialists of its own asks a worker."""
        if self.project and self.project.panel.specialists:
            return await route_here(self.project, question, **options)
        run = await start_question(self, question, select_only=True, **options)
        return answer_in(await run.result()).selection

    async def findings(self) -> Sequence[Holding]:
        """What the store holds of each specialist, and its latency."""
        return await holdings(self.store, self.project)

    async def launch(self, workflow: str, request: Request, title: str, id: str | None = None) -> RunHandle:
        """Starts a root workflow of any type, or attaches to the run that has its id."""
        check_sizes(request)
        run = check_run_id(id) if id is not None else f"{ROOT_TYPES[workflow]}-{uuid4().hex[:10]}"
        if id and await recorded_listing(self.store, id):  # a store that is down refuses the id once it is back
            return RunHandle(self, run, attached=True)
        request = request.model_copy(update={"trace": start_trace(run)})
        if value := await stowed(self.store, run, request.model_dump(mode="json", exclude={"stored"})):
            request = Request(stored=value)
        try:
            await self.client.start_workflow(
                workflow,
                payload(request),
                id=run,
                task_queue=self.task_queue,
                id_reuse_policy=WorkflowIDReusePolicy.REJECT_DUPLICATE,
                task_timeout=TASK_TIMEOUT,
                request_eager_start=True,
                **first_shown(title),
            )
        except WorkflowAlreadyStartedError:
            return RunHandle(self, run, attached=True)
        return RunHandle(self, run)

    def get(self, run_id: str) -> RunHandle:
        return RunHandle(self, check_run_id(run_id))

    def url_of(self, run_id: str) -> str | None:
        page = f"namespaces/{quote(self.client.namespace, safe='')}/workflows/{quote(run_id, safe='')}"
        return self.ui_url and f"{self.ui_url.rstrip('/')}/{page}"

    async def list(self, status: str | None = None, limit: int = 50) -> list[Listing]:
        """Newest first."""
        return await list_runs(self, status, limit)
