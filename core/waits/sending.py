"""The signal with which another system sends a run an event, and what the run makes of it."""

from pydantic import Field, ValidationError

from ..approvals.decisions import Name, Receipt
from ..base.data import Authored, Frozen, Json, clip
from ..base.errors import JalonError, faults_of
from ..base.limits import INLINE_BYTES, KB, MB
from ..base.paths import listed
from ..base.values import Value
from ..documents import check_nesting
from ..runs.events import EventReceived, Refused
from ..runs.state import RunState
from .tools import MAX_NAME_CHARACTERS

SEND = "send"
"""The name of the signal."""
MAX_KEPT = 1_000
MAX_KEPT_BYTES = 4 * MB


class SentEvent(Authored):
    name: str = Field(min_length=1, max_length=MAX_NAME_CHARACTERS)
    data: Json = None
    id: Name | None = None
    """Events with one id count once."""
    by: Name | None = None
    delivery: Name | None = None
    """The id of this delivery's receipt. By default, the event's own."""

    def value(self) -> Value:
        try:
            check_nesting(self.data)
            value = Value.of(self.data)
        except (TypeError, ValueError) as error:
            raise JalonError(f"an event holds only JSON data: {error}") from None
        if value.size > INLINE_BYTES:
            raise JalonError(f"an event's data is over {INLINE_BYTES // KB} KB: send an id that a tool can look up")
        return value

    def receipt(self, refusal: str | None = None) -> Receipt:
        status = "refused" if refusal else "accepted"
        return Receipt(status=status, signal=SEND, id=self.delivery or self.id, by=self.by, reason=refusal)


class _Sender(Frozen):
    id: Name | None = None
    delivery: Name | None = None


def received(state: RunState, arguments: list[bytes]) -> EventReceived | Refused:
    """What a run records of a signal whose JSON arguments may hold anything."""
    try:
        sent = SentEvent.model_validate_json(body := b",".join(arguments))
    except ValidationError as error:
        return _malformed(b",".join(arguments), f'malformed ({faults_of(error)}): send one JSON object, {{"name": …}}')
    try:
        data = sent.value()
    except JalonError as error:
        return _malformed(body, str(error))
    if sent.id in state.waits.seen:
        receipt = sent.receipt().model_copy(update={"reason": "it had come already, and counts once"})
        return EventReceived(name=sent.name, id=sent.id, repeated=True, receipt=receipt)
    if reason := _refusal(state, sent.name, data):
        return Refused(receipt=sent.receipt(reason))
    awaited = dict.fromkeys(wait.event for wait in state.waits.open.values() if wait.event)
    receipt = sent.receipt()
    if awaited and sent.name not in awaited:  # its name may be misspelt
        receipt = receipt.model_copy(update={"reason": f"it is kept for later: the run waits for {listed(awaited)}"})
    return EventReceived(name=sent.name, id=sent.id, data=data, receipt=receipt)


def _refusal(state: RunState, name: str, data: Value) -> str | None:
    if root := state.started.root:
        return f'this run is a part of "{root}": send events to that run'
    if state.stop:
        return f"the run is already ending as {state.stop.status}"
    kept = state.waits.kept
    is_full = len(kept) >= MAX_KEPT or sum(each.data.size for each in kept) + data.size > MAX_KEPT_BYTES
    # Events that nobody wants must not keep out the one that a step waits for.
    is_awaited = any(wait.event == name for wait in state.waits.open.values())
    if is_full and not (is_awaited and all(each.name != name for each in kept)):
        return f"the run already keeps {len(kept):,} events that no step has taken: send it when a step waits for it"
    return None


def _malformed(body: bytes, reason: str) -> Refused:
    try:
        sender = _Sender.model_validate_json(body)
    except ValidationError:
        sender = _Sender()
    return Refused(receipt=Receipt(status="refused", signal=SEND, id=sender.delivery or sender.id, reason=clip(reason)))
