"""One agent and one request: plan, gate, steps, verdict, and another revision if need be; or turn after turn."""

from contextlib import suppress
from functools import cached_property
from typing import Any

from temporalio import workflow
from temporalio.common import RawValue

from ..core.contracts.advice import PLAN, TURN, Consultation
from ..core.contracts.calls import CONCLUDE
from ..core.contracts.operations import BEGIN, UPDATE_CACHE, Nothing
from ..core.contracts.workflows import CRITIC, REPLAN, RUN
from ..core.crews.tools import TEAM_TOOLS
from ..core.data import clip
from ..core.limits import INLINE_BYTES
from ..core.runs.approval import at_plan_gate, plan_gate_due
from ..core.runs.events import Cause, Concluded, Judged, SetBack
from ..core.runs.questions import ASK_USER
from ..core.runs.replanning import cache_fate, corrections_of, ending_for, may_replan
from ..core.runs.steps import NULL
from ..core.runs.tasks import scope_of
from ..core.verdicts import Verdict
from .approvals import Approvals, rejection
from .calls import Calls
from .chronicle import Broken
from .crews.teamwork import Teamwork
from .lifecycle import Lifecycle
from .steps import Steps


@workflow.defn(name=RUN, sandboxed=False)
class Run(Lifecycle):
    kind = "run"
    begin = BEGIN

    @workflow.run
    async def run(self, *given: Any) -> RawValue:
        return await self.live(given)

    async def advance(self) -> None:
        state = self.state
        if state.guidance:
            self._set_back("guidance", "\n".join(state.guidance))
        elif state.setback or state.outline is None:
            await (self._take_turn() if state.direct else self._plan())
        elif state.failure:
            self._set_back("failed_step", state.failure)
        elif at_plan_gate(state):
            await self._pass_gate()
        elif state.unfinished(state.nodes):
            await self._steps.run()
        elif state.outline.continues and state.direct:
            await self._take_turn()
        elif state.outline.continues:
            self._set_back("stage", "The previous stage has run.")
        elif state.ledger.leases:
            await workflow.wait_condition(lambda: not state.ledger.leases or self.desk.interrupted)
        elif state.direct and state.turn_due and len(state.turns) != state.setup.max_iterations:
            await self._take_turn()
        elif not state.concluded:
            await self._conclude()
        elif state.setup.verified and not state.verdict:
            await self._verify()
        elif state.verdict and state.verdict.status == "failed":
            self._set_back("failed_verdict", corrections_of(state.verdict))
        else:
            self.chronicle.stop("completed")

    async def tidy(self) -> None:
        if cache_fate(self.state):
            with suppress(Broken):  # the run's own work is done, and a plan can be made again
                await self.chronicle.perform(UPDATE_CACHE, Nothing())

    @cached_property
    def _approvals(self) -> Approvals:
        return Approvals(self.chronicle, self.desk)

    @cached_property
    def _steps(self) -> Steps:
        teamwork = Teamwork(self.chronicle, self.adviser, self.kin)
        own = {ASK_USER.name: self._approvals.ask_user} | {spec.name: teamwork.call for spec in TEAM_TOOLS}
        calls = Calls(self.chronicle, self.desk, self.adviser, self.writes, own)
        return Steps(self.chronicle, self.desk, self.adviser, calls)

    def _set_back(self, cause: Cause, detail: str) -> None:
        self.desk.withdraw()
        if cause == "failed_step":
            self.chronicle.afford("wall_time")  # a read that was cut short did not fail by itself
        if may_replan(self.state, cause):
            unapproved = cause in ("rejection", "guidance") and plan_gate_due(self.state)
            self.chronicle.record(SetBack(cause=cause, detail=clip(detail, INLINE_BYTES), unapproved=unapproved))
        else:
            self.chronicle.stop(ending_for(cause), detail)

    async def _plan(self) -> None:
        setback = self.state.setback
        if setback and setback.cause != "stage":
            advice = await self.adviser.refer(REPLAN, f"replan-{len(self.state.setbacks)}")
        else:
            self.chronicle.afford("steps")
            advice = await self.adviser.consult(PLAN, Consultation())
        if advice.error:
            raise Broken(f"{setback.detail}\nNo new plan: {advice.error}" if setback else advice.error)

    async def _take_turn(self) -> None:
        if (most := self.state.setup.max_iterations) and len(self.state.turns) >= most:
            raise Broken(f"the agent gave no answer in {most} turns: raise its `max_iterations`")
        if error := (await self.adviser.consult(TURN, Consultation())).error:
            raise Broken(error)

    async def _pass_gate(self) -> None:
        if not (rejected := await self._approvals.pass_plan()):
            return
        if (rejected.feedback or "").strip():
            self._set_back("rejection", f"The plan was {rejection(rejected)}")
        else:
            self.chronicle.stop("rejected", f"the plan was {rejection(rejected)}")

    async def _conclude(self) -> None:
        outline = self.state.outline
        assert outline
        if outline.result_sources is None:
            return self.chronicle.record(
                Concluded(result=self.state.steps[outline.last].value if outline.last else NULL)
            )
        try:
            kept = await self.chronicle.perform(CONCLUDE, scope_of(self.state, outline.result_sources), local=True)
        except Broken as error:
            return self._set_back("failed_step", f"the plan's result cannot be made: {error}")
        self.chronicle.record(Concluded(result=kept.value))

    async def _verify(self) -> None:
        error = "no model is set for the critic"
        if "critic" in self.state.setup.models:
            error = (await self.adviser.refer(CRITIC, f"critic-{self.state.round}")).error
        if error:
            self.chronicle.record(Judged(verdict=Verdict(status="unavailable", reason=error)))
