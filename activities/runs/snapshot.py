"""A run as its journal has it, made ready for a model or for checking a new plan."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from ...core.approvals.in_words import approvals_given, said_at_gates
from ...core.base.data import JsonObject
from ...core.base.values import Value
from ...core.contracts.activities import AgentSnapshot
from ...core.kinds import AnyRunState
from ...core.plans.drafts import result_is_words
from ...core.plans.plan import Plan
from ...core.plans.revisions import lay_out
from ...core.plans.validation import ValidationContext
from ...core.policy.uses import with_uses
from ...core.runs.calls import FinishedWrite, Outcome, call_id
from ...core.runs.events import PlanRevised
from ..models.excerpts import excerpt
from ..models.prompt_context import PromptContext, StepView, paragraphs, section
from ..runtime.context import ActivityContext
from ..threads.history import history_in_words

_STEPS_SHOWN = 200
"""More than a prompt has room for."""
_WRITES_SHOWN = 50
_WRITE_CHARACTERS = 400
_ALREADY_WRITTEN = (
    "Other agents, or earlier attempts, have already made these writes. Do not make them again: "
    "an equal call only gets the recorded result"
)
_DELEGATES_WROTE = "Whatever they say, the agents that worked for you made these writes. Asking again would repeat them"


@dataclass(frozen=True)
class RunSnapshot:
    context: ActivityContext
    state: AnyRunState
    brief: AgentSnapshot
    request: str
    inputs: JsonObject
    plan: Plan | None
    """The current revision."""

    @classmethod
    async def of(cls, context: ActivityContext) -> "RunSnapshot":
        state = await context.state()
        plan = (await context.plan(state.revisions[-1].outline.plan))[0] if state.revisions else None
        inputs = (plan.inputs if plan else {}) | await context.load(state.started.inputs)
        return cls(
            context,
            state,
            await context.brief(state.setup.brief),
            await context.load(state.started.request),
            inputs,
            plan,
        )

    @property
    def validation_context(self) -> ValidationContext:
        # A draft's faults go back to the planner, and must not quote an untrusted input.
        names_only = self.state.policy and self.state.policy.origins.given.inputs
        return ValidationContext(
            tools=self.brief.tools,
            ungranted=set(self.context.resources.toolbox.names()) - self.brief.tools.keys(),
            inputs=tuple(self.inputs) if names_only else self.inputs,
            finished=self.state.readable,
            max_steps=self.state.ledger.limits.steps,
            has_model="step" in self.state.setup.models,
            readers=self.context.resources.toolbox.readers,
        )

    def revision(
        self,
        origin: Literal["planner", "cache", "edit"],
        plan: Plan,
        cache_key: str | None = None,
        cached_at: datetime | None = None,
    ) -> PlanRevised:
        """A valid plan as the next revision. It inherits the defaults of the inputs."""
        plan = plan.model_copy(update={"inputs": (self.plan.inputs if self.plan else {}) | plan.inputs})
        outline, layout = lay_out(plan, self.brief.tools, self.context.keep, self.plan, self.state.readable)
        outline = with_uses(outline, plan) if self.state.policy else outline
        by_model = origin != "edit"
        kept_result = self.plan is not None and self.state.revisions[-1].worded and plan.result == self.plan.result
        reads = (step.tool is None or self.brief.tools[step.tool].read_only for step in plan.steps)
        return PlanRevised(
            origin=origin,
            outline=outline,
            layout=layout,
            cache_key=cache_key,
            cached_at=cached_at,
            worded=(by_model or kept_result) and result_is_words(plan),
            only_looks=by_model and plan.continues and all(reads),
        )

    async def prompt_context(self, *, with_steps: bool = False) -> PromptContext:
        written = "" if self.state.direct else await self._in_words(self.state.writes.by_others)
        history = await history_in_words(self.context, self.state)
        hides = self.state.setup.hide_untrusted
        return PromptContext(
            agent=self.brief.agent,
            request=self.request if self.state.direct else paragraphs(self.request, *self.state.messages, written),
            tools=self.brief.tools,
            inputs=self.inputs,
            steps=await self._views() if with_steps else (),
            plan=self.plan,
            notes=[*await self._notes(), *said_at_gates(self.state)],
            approvals=list(approvals_given(self.state)),
            corrections=[each.detail for each in self.state.setbacks if each.cause == "failed_verdict"],
            reason=self.state.setback.detail if self.state.setback else "",
            history=history,
            history_for_plans=await history_in_words(self.context, self.state, trusted_only=True) if hides else history,
        )

    async def messages(self) -> list[str]:
        """What reaches a model at its next turn, besides its calls' outputs."""
        writes = self.state.writes
        reported = [write for write in writes.reported if write not in writes.untold]
        told = await self._in_words(writes.untold), await self._in_words(reported, _DELEGATES_WROTE)
        return [*self.state.messages, *filter(None, told)]

    async def _in_words(self, writes: Sequence[FinishedWrite], title: str = _ALREADY_WRITTEN) -> str:
        async def data(value: Value | None) -> str:
            # A planner never sees an input's value. Nor do these writes carry origins for it or a model step to take.
            setup = self.state.setup
            hidden = (self.inputs or setup.untrusted or setup.hide_untrusted) and not self.state.direct
            return "…" if hidden or value is None else excerpt(await self.context.load(value), _WRITE_CHARACTERS)

        lines = [f"[cut: {len(writes) - _WRITES_SHOWN:,} earlier writes]"] if len(writes) > _WRITES_SHOWN else []
        for write in writes[-_WRITES_SHOWN:]:
            outcome = write.outcome
            result = "nobody knows whether it happened" if outcome.status == "unknown" else await data(outcome.output)
            lines.append(f"- {write.tool}({await data(outcome.args)}) -> {result}")
        return section(title, "\n".join(lines))

    async def view(self, name: str, tool: str | None, outcome: Outcome | None) -> StepView:
        if outcome is None:
            return StepView(id=name, tool=tool, status="not run")
        described = (step.description for step in (self.plan.steps if self.plan else ()) if step.id == name)
        return StepView(
            id=name,
            tool=tool,
            description=next(described, ""),
            args=outcome.args and await self.context.load(outcome.args),
            status=outcome.status,
            output=outcome.output and await self.context.load(outcome.output),
            error=outcome.error,
        )

    async def _views(self) -> list[StepView]:
        """A `for_each` that did not complete is shown by its items, since some of them may have written."""
        shown: list[tuple[str, str | None, Outcome]] = []
        for name, record in self.state.steps.items():
            if record.status != "completed":
                shown += [(call_id(name, item), record.node.tool, each) for item, each in sorted(record.items.items())]
            if record.outcome:
                shown.append((name, record.node.tool, record.outcome))
        return [await self.view(*each) for each in shown[-_STEPS_SHOWN:]]

    async def _notes(self) -> list[str]:
        notes = [each.detail for each in self.state.setbacks if each.cause in ("rejection", "guidance")]
        for revision in self.state.revisions:
            if revision.origin == "edit":
                changes = (await self.context.load(revision.layout))["changes"]
                notes.append(f"They edited the plan: {'; '.join(changes[:50]) or 'its steps are the same'}")
        return notes
