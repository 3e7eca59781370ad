"""The tools with which an agent delegates, spawns, asks and broadcasts."""

from ...core.base.data import clip, digest_of
from ...core.base.values import Value
from ...core.contracts.tree import ADDRESS, CLARIFY, HANDLE, AddressInput, AddressResult, ChildSpec
from ...core.reports.temporal_ui import summary_of
from ...core.runs.calls import Outcome, PreparedCall
from ...core.runs.events import Messaged, Responded
from ...core.tree.children import budget_refusal, failure_message, lease_for
from ..engine.activity_runner import ActivityRunner
from ..engine.failures import PermanentFailure
from ..engine.model_calls import ModelCaller
from .run_tree import RunTree


class AgentTools:
    """A question goes to the peer's model or handler and never to its run, so two agents cannot wait on each other."""

    def __init__(self, activities: ActivityRunner, models: ModelCaller, tree: RunTree) -> None:
        self._activities = activities
        self._log = activities.log
        self._state = activities.log.state
        self._models = models
        self._tree = tree

    async def call(self, call: PreparedCall) -> Outcome:
        log, state = self._log, self._state
        id = digest_of(state.id, state.round, call.id)[:12]
        sent = await self._activities.execute(
            ADDRESS, AddressInput(id=id, call=call), summary_of(call.tool or "", call.id)
        )
        if sent.intent is None:
            return await self._respond(sent)
        if id not in state.tree.messages:
            about = sent.model_dump(include={"recipient", "intent", "text"})
            about["origins"] = state.policy and state.policy.origins.of_call(state.steps[call.step].node)
            log.record(Messaged(id=id, run=state.id, sender=state.setup.agent, **about))
        outcome = await self._respond(sent)
        log.record(Responded(id=id, output=outcome.output and outcome.output.reference(), error=outcome.error))
        return outcome

    async def _respond(self, sent: AddressResult) -> Outcome:
        if sent.error:
            return _own(Outcome.failure(sent.error))
        if sent.commission:
            return await self._hand_over(sent.commission, sent.alongside)
        if sent.for_model:
            result = await self._models.call(CLARIFY, sent.for_model, summary_of(sent.recipient or ""))
            return Outcome.failure(result.error) if result.error else Outcome(status="completed", output=result.value)
        if sent.for_handlers:
            try:
                return await self._activities.execute(HANDLE, sent.for_handlers, summary_of(sent.intent or ""))
            except PermanentFailure as error:
                return Outcome.failure(str(error))
        return _own(Outcome(status="completed", output=Value.of("Sent.")))

    async def _hand_over(self, commission: ChildSpec, alongside: int) -> Outcome:
        ledger, children = self._state.ledger, self._tree.children
        if reason := budget_refusal(ledger, commission):
            return _own(Outcome.failure(f"refused: {reason}. Do the work yourself, or answer with what you have"))
        if alongside:
            together = min(alongside, int(ledger.left("spawns")))
            children.start(commission, lease_for(ledger, commission, together + 1, together - 1), alongside=True)
            return _own(Outcome(status="completed", output=Value.of("It has started. You will be told its result.")))
        end = await children.run(commission, lease_for(ledger, commission))
        if end.status != "completed":
            return Outcome(status="failed", error=clip(failure_message(commission.agent, end)), origins=end.origins)
        seconds = (end.spent or {}).get("wall_time", 0)
        return Outcome(status="completed", output=end.output, seconds=seconds, origins=end.origins)


def _own(outcome: Outcome) -> Outcome:
    """Jalon's own words. Another agent's are untrusted, unless it is known what that agent had seen."""
    return outcome.model_copy(update={"origins": ()})
