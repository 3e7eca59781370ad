"""The tools with which an agent delegates, spawns, asks and broadcasts."""

from ...core.contracts.crews import ADDRESS, CLARIFY, HANDLE, Addressed, Addressing, Commission
from ...core.crews.children import lease_for, objection, shortfall
from ...core.crews.events import Messaged, Responded
from ...core.data import digest_of
from ...core.runs.calls import Outcome, Prepared
from ...core.runs.details import summary_of
from ...core.values import Value
from ..chronicle import Broken, Chronicle
from ..consulting import Adviser
from .kin import Kin


class Teamwork:
    """A question goes to the peer's model or handler and never to its run, so two agents cannot wait on each other."""

    def __init__(self, chronicle: Chronicle, adviser: Adviser, kin: Kin) -> None:
        self._chronicle = chronicle
        self._state = chronicle.state
        self._adviser = adviser
        self._kin = kin

    async def call(self, call: Prepared) -> Outcome:
        chronicle, state = self._chronicle, self._state
        id = digest_of(state.id, state.round, call.id)[:12]
        sent = await chronicle.perform(ADDRESS, Addressing(id=id, call=call), summary_of(call.tool or "", call.id))
        if sent.intent is None:
            return await self._respond(sent)
        if id not in state.tree.messages:
            about = sent.model_dump(include={"recipient", "intent", "text"})
            chronicle.record(Messaged(id=id, run=state.id, sender=state.setup.agent, **about))
        outcome = await self._respond(sent)
        chronicle.record(Responded(id=id, output=outcome.output and outcome.output.reference(), error=outcome.error))
        return outcome

    async def _respond(self, sent: Addressed) -> Outcome:
        if sent.error:
            return Outcome.failure(sent.error)
        if sent.commission:
            return await self._hand_over(sent.commission, sent.alongside)
        if sent.for_model:
            advice = await self._adviser.consult(CLARIFY, sent.for_model, summary_of(sent.recipient or ""))
            return Outcome.failure(advice.error) if advice.error else Outcome(status="completed", output=advice.value)
        if sent.for_handlers:
            try:
                return await self._chronicle.perform(HANDLE, sent.for_handlers, summary_of(sent.intent or ""))
            except Broken as error:
                return Outcome.failure(str(error))
        return Outcome(status="completed", output=Value.of("Sent."))

    async def _hand_over(self, commission: Commission, alongside: int) -> Outcome:
        ledger, children = self._state.ledger, self._kin.children
        if reason := objection(ledger, commission):
            return Outcome.failure(f"refused: {reason}. Do the work yourself, or answer with what you have")
        if alongside:
            together = min(alongside, int(ledger.left("spawns")))
            children.start(commission, lease_for(ledger, commission, together + 1, together - 1), alongside=True)
            return Outcome(status="completed", output=Value.of("It has started. You will be told its result."))
        end = await children.run(commission, lease_for(ledger, commission))
        if end.status != "completed":
            return Outcome.failure(shortfall(commission.agent, end))
        return Outcome(status="completed", output=end.output, seconds=(end.spent or {}).get("wall_time", 0))
