"""The client: starting runs and finding them again."""

import asyncio
import logging
import re
from collections.abc import AsyncGenerator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, Unpack
from uuid import uuid4

from pydantic import ValidationError
from temporalio.client import Client
from temporalio.common import WorkflowIDReusePolicy
from temporalio.converter import DataConverter
from temporalio.exceptions import WorkflowAlreadyStartedError

from ...activities.store.errors import RunErased, StoreUnavailable
from ...activities.telemetry.traces import start_trace
from ...core.approvals.signatures import Signed
from ...core.base.data import JsonObject
from ...core.base.errors import JalonError, faults_of
from ...core.base.tools import ToolSpec
from ...core.config.settings import Options
from ...core.contracts.crews import CrewRequest
from ...core.contracts.workflows import ASK, CREW, ROOT_TYPES, RUN, TASK_TIMEOUT, Request, RunRequest
from ...core.crews.crew import Crew
from ...core.journal.batches import ERASED, GateListing, Listing
from ...core.outside.results import CallResult
from ...core.plans.plan import Plan
from ...core.runs.requests import check_run_id, check_sizes
from ...core.specialists.answers import Answer
from ...core.specialists.selection import Selection
from ...core.specialists.stored import StoredFindings
from ...core.threads.order import first_queue
from ...worker.configuration import Project, load_project
from ...workflows.engine.payloads import payload
from ...workflows.engine.visibility import initial_visibility
from ..server import LocalServer, ServerInfo
from .attaching import differences_from
from .calls import call_request, granted_tools, result_of
from .connection import Unreachable, temporal_settings
from .crews import crew_to_send
from .gates import list_gates
from .handle import Launcher, RunHandle
from .listings import list_runs, list_thread, recorded_listing
from .routing import RouteOptions, route_here
from .sending import plan_to_send, stowed
from .signer import Signer
from .specialists import AskOptions, answer_in, ask_request, holdings

if TYPE_CHECKING:
    from ...activities.store.store import Store
    from ...worker.plugin import JalonPlugin

_SYSTEMS_WORDS = re.compile(r'Os \{[^}]*message: "([^"]+)"')
"""The SDK wraps them in several layers of Rust's names."""


class Jalon(Launcher):
    """Needs only a Temporal client. With the workers' `store`, reports are whole and need no worker."""

    def __init__(
        self,
        client: Client,
        task_queue: str = "jalon",
        *,
        store: "Store | None" = None,
        ui_url: str | None = None,
        signer: Signer | None = None,
    ) -> None:
        super().__init__(client, task_queue, store, ui_url)
        self.signer = signer
        self.project: Project | None = None
        self.server: ServerInfo | None = None
        """The local server, if that is the one in use."""
        self.started_server = False

    @classmethod
    async def connect(cls, config: Path | str | Project | None = None, *, signer: Signer | None = None) -> Self:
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
        jalon.signer = signer
        return jalon

    @asynccontextmanager
    async def worker(self, plugin: "JalonPlugin | None" = None) -> "AsyncGenerator[JalonPlugin]":
        """Hosts a worker in this process, by default the project's. Leaving waits for its activities."""
        from ...worker.plugin import JalonPlugin
        from ...worker.process import working

        plugin = plugin or JalonPlugin.from_config(self.project, **({"store": self.store} if self.store else {}))
        async with working(self.client, self.task_queue, plugin):
            yield plugin

    async def start(
        self,
        request: str = "",
        *,
        plan: Plan | JsonObject | Path | str | None = None,
        agent: str | None = None,
        thread: str | None = None,
        inputs: JsonObject | None = None,
        context: JsonObject | None = None,
        id: str | None = None,
        untrusted: Sequence[str] = (),
        by: str | None = None,
        signer: Signer | None = None,
        **options: Any,
    ) -> RunHandle:
        """Starts a run from a request or a plan. `options` are an agent's, such as `tier` and `budget`.

        `signer` proves who the requester is, and `by` only claims it.
        """
        written = None if plan is None else plan_to_send(plan)
        if written is None and not request.strip():
            raise JalonError("there is nothing to do: give a request or a plan")
        try:
            given = RunRequest(
                request=request,
                plan=written,
                agent=agent,
                thread=thread,
                inputs=inputs or {},
                context=context or {},
                by=by,
                untrusted=tuple([untrusted] if isinstance(untrusted, str) else untrusted),
                options=Options(**{name: value for name, value in options.items() if value is not None}),
            )
        except ValidationError as error:
            raise JalonError(f"cannot start the run: {faults_of(error)}") from None
        return await self.launch(RUN, given, request or (written or {}).get("goal", ""), id, signer)

    async def call(
        self,
        tool: str,
        args: JsonObject | None = None,
        *,
        id: str | None = None,
        thread: str | None = None,
        agent: str | None = None,
        context: JsonObject | None = None,
        subject: str | None = None,
        trusted: bool = False,
        wait: bool = False,
        timeout: float | None = None,
    ) -> CallResult:
        """Makes one call as a run. It returns with the outcome or, unless told to `wait`, once a person is needed.

        A call that is given again under its `id` is not made again. `trusted` says that no model chose it.
        After `timeout` seconds it returns the call as it stands, and the run goes on.
        """
        fields = {"thread": thread, "agent": agent, "options": {} if subject is None else {"subject": subject}}
        request = call_request(tool, args, context=context or {}, outside=not trusted, **fields)
        run = await self.launch(RUN, request, tool, id)
        if run.mismatch:
            raise JalonError(run.mismatch)
        return await result_of(self, run.id, wait=wait, timeout=timeout)

    async def tools(self, agent: str | None = None) -> Sequence[ToolSpec]:
        """The tools that an agent may `call`, as a worker has them."""
        return (await granted_tools(self, agent)).tools

    async def crew(
        self,
        crew: Crew | JsonObject | Path | str,
        *,
        inputs: JsonObject | None = None,
        context: JsonObject | None = None,
        id: str | None = None,
        untrusted: Sequence[str] = (),
        by: str | None = None,
        signer: Signer | None = None,
        **options: Any,
    ) -> RunHandle:
        """Starts a crew from a file, its text or its data. `options` override the file's, as `tier` and `budget` do."""
        written = crew_to_send(crew, inputs or {})
        try:
            given = CrewRequest(
                crew=written.model_dump(mode="json", exclude_defaults=True),
                inputs=inputs or {},
                context=context or {},
                by=by,
                untrusted=tuple([untrusted] if isinstance(untrusted, str) else untrusted),
                options=Options(**{name: value for name, value in options.items() if value is not None}),
            )
        except ValidationError as error:
            raise JalonError(f"cannot start the crew: {faults_of(error)}") from None
        return await self.launch(CREW, given, written.title, id, signer)

    async def ask(self, question: str, **options: Unpack[AskOptions]) -> Answer:
        """Puts a question to the specialists, and waits for the answer."""
        return answer_in(await (await self.start_ask(question, **options)).result())

    async def start_ask(self, question: str, **options: Unpack[AskOptions]) -> RunHandle:
        """The same without waiting. The run's reports show each specialist's state under `panel`."""
        return await self._ask(question, select_only=False, **options)

    async def route(self, question: str, **options: Unpack[RouteOptions]) -> Selection:
        """Whom a question would go to. A client that has no specialists of its own asks a worker."""
        if self.project and self.project.panel.specialists:
            return await route_here(self.project, question, **options)
        run = await self._ask(question, select_only=True, **options)
        return answer_in(await run.result()).selection

    async def findings(self) -> Sequence[StoredFindings]:
        """What the store holds of each specialist, and its latency."""
        return await holdings(self.store, self.project)

    async def launch(
        self, workflow: str, request: Request, title: str, id: str | None = None, signer: Signer | None = None
    ) -> RunHandle:
        """Starts a root workflow of any type, or attaches to the run that has its id."""
        check_sizes(request)
        run = check_run_id(id) if id is not None else f"{ROOT_TYPES[workflow]}-{uuid4().hex[:10]}"
        if id and (known := await recorded_listing(self.store, id)):  # a store that is down refuses the id later
            if known.status == ERASED:
                raise RunErased(id)
            return await self._attach(run, request)
        if signer := signer or self.signer:
            request = request.model_copy(update={"by": signer.name or request.by})
            request = request.model_copy(update={"signature": signer.sign(Signed.request(run, request))})
        request = request.model_copy(update={"trace": start_trace(run)})
        value = await stowed(self.store, run, request.model_dump(mode="json", exclude={"stored"}))
        try:
            started = await self.client.start_workflow(
                workflow,
                payload(Request(stored=value) if value else request),
                id=run,
                task_queue=self.task_queue,
                id_reuse_policy=WorkflowIDReusePolicy.REJECT_DUPLICATE,
                task_timeout=TASK_TIMEOUT,
                request_eager_start=True,
                **initial_visibility(title),
            )
        except WorkflowAlreadyStartedError:
            return await self._attach(run, request)
        if (queue := first_queue(request)) and self.store:  # workers may reach runs in another order
            with suppress(StoreUnavailable):  # the run joins the queue itself too
                await asyncio.to_thread(self.store.locks.join, queue, run)
        return RunHandle(self, run, execution=started.result_run_id)

    async def _attach(self, run: str, request: Request) -> RunHandle:
        handle = RunHandle(self, run, attached=True, differs=await differences_from(self, run, request))
        if handle.differs:
            logging.getLogger("jalon.attach").warning("%s", handle.mismatch)
        return await handle.locate()

    async def _ask(self, question: str, *, select_only: bool, **options: Unpack[AskOptions]) -> RunHandle:
        request, run = await ask_request(question, select_only=select_only, **options)
        return await self.launch(ASK, request, request.question, run)

    def get(self, run_id: str) -> RunHandle:
        return RunHandle(self, check_run_id(run_id))

    async def gates(self) -> Sequence[GateListing]:
        """The open gates of all runs, from the one that has waited longest.

        It needs the store, which may learn of a gate a moment after the run's report shows it.
        """
        return await list_gates(self)

    async def thread_cost(self, thread: str) -> float:
        """In US dollars, what the runs of a thread have spent so far. It needs the store."""
        return sum(run.cost for run in await list_thread(self, thread, None, None))

    async def list(self, status: str | None = None, limit: int = 50, *, thread: str | None = None) -> list[Listing]:
        """Newest first. Listing a `thread` needs the store."""
        return await (list_runs(self, status, limit) if thread is None else list_thread(self, thread, status, limit))
