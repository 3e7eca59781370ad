"""What a person can tell a run, and reading it from a signal that may hold anything."""

from typing import Annotated, Literal, Self, TypeAlias

from pydantic import AwareDatetime, Field, StrictBool, StrictInt, ValidationError, field_validator, model_validator

from ..base.data import Authored, Flag, Frozen, Json, JsonObject, clip
from ..base.errors import JalonError, did_you_mean, faults_of
from ..base.limits import INLINE_BYTES, KB, MAX_PAYLOAD_BYTES
from ..base.values import encode
from ..documents import check_nesting

Name: TypeAlias = Annotated[str, Field(max_length=200)]
Text: TypeAlias = Annotated[str, Field(max_length=INLINE_BYTES)]
Signature: TypeAlias = Annotated[str, Field(max_length=2 * INLINE_BYTES)]


def _shallow(data: Json) -> Json:
    try:
        check_nesting(data)
    except JalonError as error:
        raise ValueError(str(error)) from None
    return data


class BaseDecision(Authored):
    """What any decision may say of itself. All of it is the sender's claim, unless it is signed."""

    id: Name | None = None
    by: Name | None = None
    at: AwareDatetime | None = None
    """When it was sent, so that a decision made in time counts even if no worker was up until the gate had expired."""
    automatic: StrictBool = False
    signature: Signature | None = None


class Approve(BaseDecision):
    signal: Literal["approve"] = "approve"
    gate: Name
    skip: tuple[StrictInt | Name, ...] = ()
    """Calls to leave out: their ids, or their positions in the gate's `calls`, from 0."""


class Reject(BaseDecision):
    signal: Literal["reject"] = "reject"
    gate: Name
    feedback: Text | None = None


class Edit(BaseDecision):
    signal: Literal["edit"] = "edit"
    gate: Name
    plan: JsonObject | str | None = None
    """The plan, or the text of a plan file."""
    set: JsonObject | None = None
    """In its place: new values for single arguments, by "STEP.ARG"."""

    @model_validator(mode="after")
    def _has_one_change(self) -> Self:
        if (self.plan is None) == (not self.set):
            raise ValueError('give either "plan" or "set"')
        if len(encode(self.set)) > INLINE_BYTES:
            raise ValueError('"set" is over 32 KB')
        return self

    @field_validator("plan", "set")
    @classmethod
    def _can_be_passed_on(cls, plan: Json) -> Json:
        return _shallow(plan)


class AnswerDecision(BaseDecision):
    signal: Literal["answer"] = "answer"
    gate: Name
    text: Text


class Resolve(BaseDecision):
    signal: Literal["resolve"] = "resolve"
    gate: Name
    outcome: Literal["done", "not-done"]
    output: Json = None

    @field_validator("outcome", mode="before")
    @classmethod
    def _either_spelling(cls, outcome: object) -> object:
        return "not-done" if outcome == "not_done" else outcome

    @field_validator("output")
    @classmethod
    def _small(cls, output: Json) -> Json:
        if len(encode(_shallow(output))) > INLINE_BYTES:
            raise ValueError("it is over 32 KB; give only the fields that later steps use")
        return output


class Pause(BaseDecision):
    signal: Literal["pause"] = "pause"


class Resume(BaseDecision):
    signal: Literal["resume"] = "resume"
    guidance: Text | None = None


class Cancel(BaseDecision):
    signal: Literal["cancel"] = "cancel"
    undo: StrictBool = False


GateDecision: TypeAlias = Approve | Reject | Edit | AnswerDecision | Resolve
Decision: TypeAlias = Annotated[GateDecision | Pause | Resume | Cancel, Field(discriminator="signal")]
SIGNALS: dict[str, type[Decision]] = {
    "approve": Approve,
    "reject": Reject,
    "edit": Edit,
    "answer": AnswerDecision,
    "resolve": Resolve,
    "pause": Pause,
    "resume": Resume,
    "cancel": Cancel,
}


class Receipt(Frozen):
    """What came of a decision."""

    status: Literal["accepted", "refused", "pending", "ended"]
    """`pending`: Temporal holds it, and no worker has processed it yet. `ended`: the run was already over."""
    signal: str
    id: str | None = None
    by: str | None = None
    gate: str | None = None
    automatic: bool = False
    reason: str | None = None
    """Why it was refused or, if it is one vote of several, what the gate still needs."""
    signed: Flag = False
    """`by` was proved by a signature."""


def receipt_for(decision: Decision, refusal: str | None = None) -> Receipt:
    return Receipt(
        status="refused" if refusal else "accepted",
        reason=refusal and clip(refusal, 8_000),
        **decision.model_dump(include={"signal", "id", "by", "gate", "automatic"}),
    )


class _Sender(Frozen):
    id: Name | None = None
    by: Name | None = None


def read_decision(signal: str, arguments: list[bytes]) -> Decision | Receipt:
    """The decision that a signal's JSON arguments hold, or its refusal."""
    body = b"{}" if arguments in ([], [b""], [b"null"]) else arguments[0]
    if signal not in SIGNALS:
        hint = did_you_mean(signal, SIGNALS) or f": send one of {', '.join(SIGNALS)}"
        return _malformed(signal, body, f'unknown signal "{signal}"{hint}')
    if len(body) > MAX_PAYLOAD_BYTES:  # it could be neither journalled nor passed to a child
        return _malformed(signal, body, f"it is over {MAX_PAYLOAD_BYTES // KB:,} KB: use a client that has the store")
    try:
        decision = SIGNALS[signal].model_validate_json(body)
    except ValidationError as error:
        fault = faults_of(error)
    else:
        if len(arguments) <= 1:
            return decision
        fault = f"it has {len(arguments)} arguments"
    required = ", ".join(f'"{name}": …' for name, field in SIGNALS[signal].model_fields.items() if field.is_required())
    return _malformed(signal, body, f"malformed ({fault}): send one JSON object, {{{required}}}")


def _malformed(signal: str, body: bytes, reason: str) -> Receipt:
    try:
        sender = _Sender.model_validate_json(body)
    except ValidationError:
        sender = _Sender()
    return Receipt(status="refused", signal=clip(signal, 200), id=sender.id, by=sender.by, reason=clip(reason))
