"""One agent and one request: plan, gate, steps, verdict, and another revision if need be; or turn after turn."""

from contextlib import suppress
from functools import cached_property
from typing import Any

from temporalio import workflow
from temporalio.common import RawValue

from ...core.approvals.ask_user import ASK_USER
from ...core.approvals.plan_gate import may_waive, plan_gate_due
from ...core.base.data import clip
from ...core.base.limits import INLINE_BYTES
from ...core.contracts.activities import BEGIN, UPDATE_CACHE, Nothing
from ...core.contracts.calls import UNCOUNT, Totals
from ...core.contracts.model_calls import PLAN, TURN, ModelCallInput
from ...core.contracts.workflows import CRITIC, REPLAN, RUN
from ...core.runs.answers import wants_answer
from ...core.runs.events import Cause, DryRunEnded, GateWaived, Judged, SetBack
from ...core.runs.next_action import Revise, next_action
from ...core.runs.replanning import cache_fate, ending_for, is_miss, may_replan
from ...core.runs.verdicts import Verdict
from ...core.tree.tools import TEAM_TOOLS
from ..base_workflow import BaseRunWorkflow
from ..engine.failures import PermanentFailure
from ..tree.agent_tools import AgentTools
from .approval_gates import ApprovalGates, rejection
from .calls import Calls
from .results import answer, conclude
from .steps import Steps


@workflow.defn(name=RUN, sandboxed=False)
class RunWorkflow(BaseRunWorkflow):
    kind = "run"
    begin = BEGIN

    @workflow.run
    async def run(self, *given: Any) -> RawValue:
        return await self.run_to_end(given)

    async def advance(self) -> None:
        match next_action(self.state):
            case Revise(cause, detail):
                await self._set_back(cause, detail)
            case "plan":
                await self._plan()
            case "take_turn":
                await self._take_turn()
            case "plan_gate":
                await self._pass_gate()
            case "run_steps":
                await self._steps.run()
            case "wait_for_children":
                await workflow.wait_condition(lambda: not self.state.ledger.leases or self.log.interrupted)
            case "conclude":
                await self._conclude()
            case "answer":
                await answer(self.log, self.models)
            case "verify":
                await self._verify()
            case "end_dry_run":
                self.log.record(DryRunEnded(planned=await self._approvals.describe_rest()))
                self.log.stop("completed")
            case "complete":
                self.log.stop("completed")

    async def before_end(self) -> None:
        if (policy := self.state.policy) and (unmade := (*policy.uncounted, *policy.abandoned())):
            with suppress(PermanentFailure):  # they would only make the other runs ask sooner
                await self.activities.execute(UNCOUNT, Totals(uncounted=unmade), local=True)
        if cache_fate(self.state):
            with suppress(PermanentFailure):  # the run's own work is done, and a plan can be made again
                await self.activities.execute(UPDATE_CACHE, Nothing())

    @cached_property
    def _approvals(self) -> ApprovalGates:
        return ApprovalGates(self.activities, self.gates)

    @cached_property
    def _steps(self) -> Steps:
        agent_tools = AgentTools(self.activities, self.models, self.tree)
        own = {ASK_USER.name: self._approvals.ask_user} | {spec.name: agent_tools.call for spec in TEAM_TOOLS}
        calls = Calls(self.activities, self.models, self.writes, own)
        return Steps(self.activities, self.gates, self.models, calls)

    async def _set_back(self, cause: Cause, detail: str) -> None:
        self.gates.withdraw()
        if cause == "failed_step":
            self.log.require_budget("wall_time")  # a read that was cut short did not fail by itself
        if may_replan(self.state, cause):
            unapproved = cause in ("rejection", "guidance") and plan_gate_due(self.state)
            detail, missed = clip(detail, INLINE_BYTES), is_miss(self.state, cause)
            return self.log.record(SetBack(cause=cause, detail=detail, unapproved=unapproved, missed=missed))
        if cause != "rejection" and wants_answer(self.state) and not self.state.answered:
            await answer(self.log, self.models, failure=detail)
        self.log.stop(ending_for(cause), detail)

    async def _plan(self) -> None:
        setback = self.state.setback
        if setback and setback.cause != "stage":
            result = await self.models.call_in_child(REPLAN, f"replan-{len(self.state.setbacks)}")
        else:
            self.log.require_budget("steps")
            result = await self.models.call(PLAN, ModelCallInput())
        if result.error:
            raise PermanentFailure(f"{setback.detail}\nNo new plan: {result.error}" if setback else result.error)

    async def _take_turn(self) -> None:
        if (most := self.state.setup.max_iterations) and len(self.state.turns) >= most:
            raise PermanentFailure(f"the agent gave no answer in {most} turns: raise its `max_iterations`")
        if error := (await self.models.call(TURN, ModelCallInput())).error:
            raise PermanentFailure(error)

    async def _pass_gate(self) -> None:
        # A gate that was opened before the run continued as new stands, and so does its answer.
        is_new = self.state.setup.policy and not self._approvals.has_plan_gate
        if is_new and not await self._steps.needs_gate() and may_waive(self.state):
            self.log.record(GateWaived())
            return
        if not (rejected := await self._approvals.pass_plan()):
            return
        if (rejected.feedback or "").strip():
            await self._set_back("rejection", f"The plan was {rejection(rejected)}")
        else:
            self.log.stop("rejected", f"the plan was {rejection(rejected)}")

    async def _conclude(self) -> None:
        try:
            await conclude(self.activities)
        except PermanentFailure as error:
            await self._set_back("failed_step", f"the plan's result cannot be made: {error}")

    async def _verify(self) -> None:
        error = "no model is set for the critic"
        if "critic" in self.state.setup.models:
            error = (await self.models.call_in_child(CRITIC, f"critic-{self.state.round}")).error
        if error:
            self.log.record(Judged(verdict=Verdict(status="unavailable", reason=error)))
