"""The plugin that gives a Temporal worker Jalon's workflows and activities."""

import asyncio
import logging
import os
from collections.abc import AsyncGenerator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from pydantic import TypeAdapter
from temporalio import workflow
from temporalio.common import VersioningBehavior
from temporalio.plugin import SimplePlugin
from temporalio.worker import Worker, WorkerConfig, WorkflowRunner
from temporalio.worker.workflow_sandbox import SandboxedWorkflowRunner

from ..activities.approvers.keyring import Keyring
from ..activities.approvers.notifications import Notifier
from ..activities.models.gateway import Models
from ..activities.models.prompts import Prompts
from ..activities.registry import HANDLERS
from ..activities.runs.hooks import checked_hooks
from ..activities.runs.resolved_agent import ResolvedAgent
from ..activities.runtime.handler import HEARTBEAT_SECONDS
from ..activities.runtime.liveness import WorkerLiveness
from ..activities.runtime.resources import WorkerResources
from ..activities.specialists.panel import Panel
from ..activities.specialists.specialist import Specialist
from ..activities.specialists.tool import panel_tool
from ..activities.store.encoding import Encoding
from ..activities.store.store import Store
from ..activities.tools.files.tools import file_tools
from ..activities.tools.frameworks.adopting import adopted
from ..activities.tools.tool import Tool
from ..activities.tools.toolbox import Toolbox
from ..activities.tree.message_handlers import MessageHandler, MessageHandlers
from ..core.approvals.ask_user import ASK_USER
from ..core.base.data import JsonObject
from ..core.base.errors import JalonError
from ..core.base.tools import ToolSpec
from ..core.config.approvers import Approver
from ..core.config.configuration import McpServer, ToolSettings
from ..core.config.models import OUTPUT_CHARACTERS, OutputCharacters, Price, checked_settings
from ..core.config.policy import Policy
from ..core.config.schedules import Schedule
from ..core.config.settings import Agent, Duration, Options, known_role
from ..core.contracts.hooks import ON_END, ON_GATE
from ..core.contracts.outside import TOOLS
from ..core.contracts.workflows import ASK, CREW, CRITIC, REFRESH, REPLAN, RUN
from ..core.plans.plan import Plan
from ..core.plans.validation import Checked
from ..core.specialists.settings import PanelSettings
from ..core.tree.tools import TEAM_TOOLS
from ..core.waits.tools import WAIT_TOOLS
from ..workflows.crew import CrewWorkflow
from ..workflows.granted_tools import ToolsWorkflow
from ..workflows.run.critic import CriticWorkflow
from ..workflows.run.replan import ReplanWorkflow
from ..workflows.run.workflow import RunWorkflow
from ..workflows.specialists.ask import AskWorkflow
from ..workflows.specialists.refresh import RefreshWorkflow
from .configuration import Project, load_project
from .policies import Policies, with_functions
from .schedules import keep_in_step

if TYPE_CHECKING:
    from pydantic_ai.models import Model

_WORKFLOW_NAMES: dict[type, str] = {
    RunWorkflow: RUN,
    CriticWorkflow: CRITIC,
    ReplanWorkflow: REPLAN,
    CrewWorkflow: CREW,
    AskWorkflow: ASK,
    RefreshWorkflow: REFRESH,
    ToolsWorkflow: TOOLS,
}
WORKFLOWS = tuple(_WORKFLOW_NAMES)

_STICKY_DEFAULT = timedelta(seconds=10)
_STICKY = timedelta(seconds=2)
"""How long a killed worker's runs wait for it before another worker takes them."""
_THROTTLE_DEFAULT = timedelta(seconds=60)
_THROTTLE = timedelta(seconds=HEARTBEAT_SECONDS)
"""The SDK would hold heartbeats back for four fifths of their timeout, which leaves a second for any stall."""


class JalonPlugin(SimplePlugin):
    """Goes in a worker's `plugins`. It leaves the client's converter, codec and interceptors as they are."""

    def __init__(
        self,
        *,
        tools: Sequence[Tool | Any] = (),
        tool_options: Mapping[str, ToolSettings | JsonObject] | None = None,
        model: "str | Model | None" = None,
        models: "Mapping[str, str | Model] | None" = None,
        model_settings: JsonObject | None = None,
        prices: Mapping[str, Price | JsonObject] | None = None,
        output_characters: int = OUTPUT_CHARACTERS,
        keep_prompts: bool = True,
        agents: Mapping[str, Agent | JsonObject] | None = None,
        mcp: Mapping[str, McpServer] | None = None,
        prompts: Mapping[str, str] | None = None,
        store: Store | str | None = None,
        home: Path | str | None = None,
        workspace: Path | str = ".",
        private: Sequence[Path] = (),
        deps: Any = None,
        on_gate: Callable[..., Any] | None = None,
        on_end: Callable[..., Any] | None = None,
        handlers: Sequence[MessageHandler] = (),
        crew_defaults: Options | None = None,
        specialists: Sequence[Specialist] = (),
        panel: PanelSettings | JsonObject | None = None,
        schedules: Mapping[str, Schedule | JsonObject] | None = None,
        keeps_schedules: bool = True,
        approvers: Mapping[str, Approver | JsonObject] | None = None,
        remind_after: timedelta | str | float | None = None,
        notify: Sequence[str] = (),
        inbox_url: str | None = None,
        policy: Policy | JsonObject | None = None,
    ) -> None:
        """`home` is the state folder. The file tools reach `workspace`, except `home` and `private`."""
        home = Path(home or os.environ.get("JALON_HOME") or ".jalon").absolute()
        self.store = store if isinstance(store, Store) else Store(store, home)
        roles = {known_role(role): each for role, each in (models or {}).items()}
        self.models = Models(
            model,
            roles,
            Prompts().overridden(prompts or {}),
            settings=checked_settings(model_settings or {}),
            prices={name: Price.model_validate(price) for name, price in (prices or {}).items()},
            output_characters=TypeAdapter[int](OutputCharacters).validate_python(output_characters),
            keep_prompts=keep_prompts,
        )
        self.panel = Panel(specialists, PanelSettings.model_validate(panel or {}))
        self.schedules = {name: Schedule.model_validate(each) for name, each in (schedules or {}).items()}
        self._keeps_schedules = keeps_schedules
        keyring = Keyring({name: Approver.model_validate(each) for name, each in (approvers or {}).items()})
        built_in = [*file_tools(Path(workspace), home, [*private, *keyring.files])]
        built_in += [panel_tool(self.panel, self.store.findings)] if specialists else []
        tools = adopted(tools, {name: ToolSettings.model_validate(each) for name, each in (tool_options or {}).items()})
        self.toolbox = Toolbox(tools, built_in=built_in, engine=[ASK_USER, *TEAM_TOOLS, *WAIT_TOOLS], mcp=mcp or {})
        cast = {name: Agent.model_validate(agent) for name, agent in (agents or {"default": Agent()}).items()}
        policies = Policies(None if policy is None else Policy.model_validate(policy), cast)
        policies.check(self.toolbox)
        keyring.check(policies.rules)
        hooks = checked_hooks({ON_GATE: on_gate, ON_END: on_end})
        self.resources = WorkerResources(
            self.toolbox,
            self.models,
            policies.agents,
            self.store,
            WorkerLiveness(home / "workers"),
            deps,
            panel=self.panel,
            hooks=hooks,
            keyring=keyring,
            notifier=Notifier([notify] if isinstance(notify, str) else notify, inbox_url),
            remind_after=TypeAdapter[timedelta | None](Duration | None).validate_python(remind_after),
            handlers=MessageHandlers(handlers),
            policy=policies.general,
            rule_functions=policies.functions,
            defaults=crew_defaults or Options(),
        )
        super().__init__(  # pyright: ignore[reportUnknownMemberType]
            "jalon",
            workflows=WORKFLOWS,
            activities=[handler.activity(self.resources) for handler in HANDLERS],
            workflow_runner=_passing_jalon_through,
            run_context=self._running,
        )

    @property
    def site(self) -> WorkerResources:
        """Another name for `resources`, which programs may use."""
        return self.resources

    @classmethod
    def from_config(cls, config: Path | str | Project | None = None, **overrides: Any) -> Self:
        """From a `jalon.yaml`, or its folder. `overrides` are the constructor's arguments, such as `deps`."""
        project = config if isinstance(config, Project) else load_project(Path(config) if config else None)
        written = project.configuration
        settings: dict[str, Any] = {
            "tools": project.tools(),
            "tool_options": written.tool_options,
            "model": written.model,
            "models": written.models,
            "model_settings": written.model_settings,
            "prices": written.prices,
            "output_characters": written.output_characters,
            "keep_prompts": written.keep_prompts,
            "agents": {
                name: agent.model_copy(update={"policy": with_functions(agent.policy, project.load)})
                for name, agent in project.agents.items()
            },
            "policy": with_functions(written.policy, project.load),
            "mcp": written.mcp,
            "handlers": project.handlers(),
            "crew_defaults": written.defaults(),
            "specialists": [*project.panel.specialists.values()],
            "panel": project.panel.settings,
            "schedules": project.schedules(),
            "prompts": written.prompts,
            "store": project.store(),
            **project.hooks(),
            "approvers": project.approvers,
            "remind_after": written.remind_after,
            "notify": written.notify,
            "inbox_url": written.inbox_url,
            "home": project.home,
            "workspace": project.workspace,
            "private": project.private,
        }
        return cls(**settings | overrides)

    async def check(
        self, plan: Plan, agent: str | None = None, inputs: JsonObject | None = None, options: Options | None = None
    ) -> tuple[Checked, dict[str, ToolSpec]]:
        """Validates a plan as a run would, and gives the agent's tools. With no `inputs`, any may be referred to."""
        resolved = await ResolvedAgent.of(self.resources, agent, options or Options(), plan)
        return resolved.check(self.resources, plan, inputs), resolved.tools

    def configure_worker(self, config: WorkerConfig) -> WorkerConfig:
        if dict(config).get("sticky_queue_schedule_to_start_timeout") == _STICKY_DEFAULT:
            config["sticky_queue_schedule_to_start_timeout"] = _STICKY
        if dict(config).get("max_heartbeat_throttle_interval") == _THROTTLE_DEFAULT:
            config["max_heartbeat_throttle_interval"] = _THROTTLE
        if "client" in config and (codec := config["client"].data_converter.payload_codec):
            self.store.values.encoding = Encoding(lambda: codec)
        config = super().configure_worker(config)
        versioning = config.get("deployment_config")  # pyright: ignore[reportUnknownMemberType]
        unspecified = versioning and versioning.use_worker_versioning and not versioning.default_versioning_behavior
        if unspecified and "workflows" in config:
            config["workflows"] = [_upgrading(each) for each in config["workflows"]]
        return config

    async def run_worker(self, worker: Worker, next: Callable[[Worker], Awaitable[None]]) -> None:
        keeping = asyncio.create_task(self._keep_schedules(worker))
        try:
            await super().run_worker(worker, next)
        finally:
            keeping.cancel()

    async def _keep_schedules(self, worker: Worker) -> None:
        """A bad schedule is no reason to stop a host's worker."""
        try:
            if self._keeps_schedules:
                await keep_in_step(worker.client, worker.task_queue, self.resources, self.schedules)
        except Exception as error:
            unexpected = not isinstance(error, JalonError)
            logging.getLogger("jalon").error("The schedules are not in step: %s", error, exc_info=unexpected)

    @asynccontextmanager
    async def _running(self) -> AsyncGenerator[None]:
        try:
            yield
        finally:
            await self.toolbox.close()


def _upgrading(given: type) -> type:
    """Worker Versioning wants a behaviour of each workflow, and the server refuses one from any other worker.

    So Jalon's workflows cannot declare theirs. A default for the whole worker would decide for the host's too.
    """
    if given not in _WORKFLOW_NAMES:
        return given
    define = workflow.defn(
        name=_WORKFLOW_NAMES[given], sandboxed=False, versioning_behavior=VersioningBehavior.AUTO_UPGRADE
    )
    return define(type(given.__name__, (given,), {"__module__": given.__module__}))


def _passing_jalon_through(runner: WorkflowRunner | None) -> WorkflowRunner:
    """A host's workflow that imports Jalon should not import all of it again for every run."""
    runner = runner or SandboxedWorkflowRunner()
    if isinstance(runner, SandboxedWorkflowRunner):
        return replace(runner, restrictions=runner.restrictions.with_passthrough_modules("jalon"))
    return runner
