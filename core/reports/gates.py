"""A gate as users and their programs read it."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime

from ..approvals.decisions import Approve
from ..approvals.gates import Gate, GateKind
from ..approvals.shown import PlannedCall
from ..approvals.votes import Standing
from ..base.data import Frozen, Json, JsonObject
from ..base.paths import members
from ..base.values import STORED, Reader, Value
from ..runs.calls import FinishedWrite
from ..runs.write_record import WriteRecord

_SHOWN = {"step", "item", "tool", "preview"}
_WRITES_SHOWN = 200


class CallReport(Frozen):
    id: str
    step: str
    item: int | None = None
    tool: str | None = None
    args: Json = None
    preview: str | None = None


class MadeWrite(Frozen):
    run: str
    step: str
    tool: str
    args: Json = None
    unknown: bool = False
    """Nobody knows whether it happened."""


class GateReport(Standing):
    id: str
    kind: GateKind
    run: str = ""
    agent: str = ""
    reason: str | None = None
    expires_at: datetime | None = None
    calls: tuple[CallReport, ...] = ()
    """Those whose arguments are all known. `approve` can skip them."""
    request: Json = None
    planned: tuple[PlannedCall, ...] = ()
    """Every call that an approval lets through, in order, with each value that is known."""
    written: tuple[MadeWrite, ...] = ()
    """The latest of the writes that this run and the runs of its tree have made so far."""
    written_count: int = 0
    needs_person: bool = False
    """It shows untrusted data, so `--yes` and `automatic=True` do not answer it."""
    no_undo: tuple[str, ...] = ()
    revision: int | None = None
    plan: JsonObject | None = None
    inputs: Json = None
    levels: tuple[tuple[str, ...], ...] = ()
    writes: tuple[str, ...] = ()
    changes: tuple[str, ...] = ()
    cached: bool = False
    cached_at: datetime | None = None
    text: Json = None
    """The question to answer, or the output to review."""
    waits_for: str | None = None
    """What is lacking, in words."""
    left_out: tuple[str, ...] = ()
    """The calls that those who have approved have skipped."""
    reminders: int = 0


def gate_report(gate: Gate, record: WriteRecord, read: Reader) -> GateReport:
    layout: JsonObject = read(gate.layout) if gate.layout else {}
    laid_out: JsonObject = {"plan": layout} if STORED in layout else layout
    written, forgotten = _written(record, read) if gate.kind in ("plan", "confirm") else ([], [])
    return GateReport(
        **gate.model_dump(include={"id", "kind", "run", "agent", "reason", "expires_at", "no_undo", "revision"}),
        **laid_out,
        **_votes(gate),
        reminders=gate.reminders or 0,
        calls=tuple(
            CallReport(id=call.id, args=call.args and read(call.args), **call.model_dump(include=_SHOWN))
            for call in gate.calls
        ),
        request=gate.request and read(gate.request),
        planned=tuple(_planned(gate, written, forgotten, read)),
        written=tuple(_made(write, read) for write in (*forgotten, *written)[-_WRITES_SHOWN:]),
        needs_person=gate.needs_person,
        written_count=len(forgotten) + len(written),
        inputs=gate.inputs and read(gate.inputs),
        cached=gate.cached_at is not None,
        cached_at=gate.cached_at,
        text=gate.text and read(gate.text),
    )


def planned_calls(planned: Value | None, read: Reader) -> tuple[PlannedCall, ...]:
    return tuple(map(PlannedCall.model_validate, _items(planned, read)))


def _votes(gate: Gate) -> JsonObject:
    if (voting := gate.voting) is None:
        return {}
    why = "; that is one more than its rule asks, since the requester did not sign" if voting.raised else ""
    return {
        **dict(voting.standing),
        "waits_for": voting.wanted + why,
        "left_out": tuple(sorted(gate.skipped_by(Approve(gate=gate.id)))),
    }


def _items(value: Value | None, read: Reader) -> list[Json]:
    """Of a stored list. If it is out of reach there are none, and the report says that it is partial."""
    data = value and read(value)
    return [each for _, each in members(data)] if type(data) is list else []


def _written(record: WriteRecord, read: Reader) -> tuple[list[FinishedWrite], list[FinishedWrite]]:
    """The writes that the run knows of, and those that a reset made it forget."""
    known = {write.key: write for write in (*record.standing, *record.unknown.values())}
    before_reset = map(FinishedWrite.model_validate, _items(record.forgotten, read))
    return list(known.values()), [write for write in before_reset if write.key not in known]


def _planned(
    gate: Gate, written: list[FinishedWrite], forgotten: list[FinishedWrite], read: Reader
) -> Iterator[PlannedCall]:
    made = {write.outcome.fingerprint for write in (*written, *forgotten)}
    recoverable = Counter(write.outcome.fingerprint for write in forgotten if write.run == gate.run)
    for call in planned_calls(gate.planned, read):
        if call.reused or call.fingerprint is None or call.fingerprint not in made:
            yield call
        else:
            yield call.model_copy(update={"reused" if recoverable[call.fingerprint] > 0 else "repeats": True})
            recoverable[call.fingerprint] -= 1


def _made(write: FinishedWrite, read: Reader) -> MadeWrite:
    args, unknown = write.outcome.args, write.outcome.status == "unknown"
    return MadeWrite(run=write.run, step=write.step, tool=write.tool, args=args and read(args), unknown=unknown)
