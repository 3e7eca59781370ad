"""Telling of the events that an append has added to a journal. Each is added once, and so is told once."""

import logging
from collections.abc import Sequence
from contextlib import suppress

from ...core.base.data import JsonObject
from ...core.contracts.workflows import RunRef
from ...core.crews import events as crew
from ...core.journal.batches import Listing
from ...core.kinds import Event, read_event
from ...core.runs import events as e
from ...core.runs.calls import call_id
from ..store.store import Store, StoreUnavailable
from .traces import TracePosition, is_on, wants_content

_logger = logging.getLogger("jalon.runs")


def tell(store: Store, run: RunRef, listing: Listing, added: Sequence[JsonObject]) -> None:
    logged = _logger.isEnabledFor(logging.INFO)
    if not (logged or is_on()):
        return
    events = list(map(read_event, added))
    if logged:
        _log(run, events)
    if is_on():
        from .metrics import Metrics

        with suppress(StoreUnavailable):  # the events are kept, and the run should not wait for the sake of a span
            Metrics(store, run, listing).take(events)


def _log(run: RunRef, events: Sequence[Event]) -> None:
    place = {"run": run.id, "trace_id": TracePosition(run).trace_id}
    for event in events:
        if (facts := _facts(event)) is None:
            continue
        facts |= _content(event) if wants_content() else {}
        facts = {name: fact for name, fact in facts.items() if fact is not None}
        troubled = isinstance(event, e.Refused) or facts.get("status") in ("failed", "exhausted", "unknown")
        # The message serves a plain formatter, and `extra` one that keeps fields.
        words = " ".join(filter(None, (run.id, event.type, facts.get("step"), facts.get("status"))))
        level = logging.WARNING if troubled else logging.INFO
        _logger.log(level, "%s", words, extra={"event": event.type, **place, **facts})


def _facts(event: Event) -> JsonObject | None:
    """Names and numbers: nothing that a request, a tool or a model has said."""
    match event:
        case e.Started():
            return {"kind": event.kind, "agent": event.setup.agent, "root": event.root}
        case e.ModeChosen():
            return {"mode": event.choice.mode}
        case e.PlanRevised():
            return {"origin": event.origin, "steps": len(event.outline.nodes)}
        case e.SetBack():
            return {"cause": event.cause}
        case e.ModelCalled():
            return event.usage.model_dump()
        case e.StepStarted():
            return {"step": call_id(event.step, event.item), "tool": event.tool}
        case e.StepFinished():
            outcome = event.outcome.model_dump(include={"status", "seconds"})
            return {"step": call_id(event.step, event.item), "tool": event.tool, **outcome}
        case e.WriteRetried():
            return {"step": event.step}
        case e.WaitBegan():
            return event.wait.model_dump(include={"step", "kind"})
        case e.EventReceived():
            return {"repeated": event.repeated}
        case e.GateOpened():
            return {"gate": event.gate.id, "kind": event.gate.kind}
        case e.GateClosed():
            return {"gate": event.gate, "how": event.how}
        case e.Decided() | e.Voted():
            return event.decision.model_dump(include={"signal", "gate", "by"})
        case e.Refused():
            return event.receipt.model_dump(include={"signal", "gate", "by"})
        case e.Judged():
            return {"verdict": event.verdict.status}
        case e.ChildStarted():
            return event.model_dump(include={"child", "parent", "how", "agent", "task"})
        case e.ChildEnded():
            return event.model_dump(include={"child", "status", "exhausted"})
        case crew.CrewFormed():
            return {"process_type": event.process, "agents": len(event.agents), "tasks": len(event.tasks)}
        case crew.TaskClaimed() | crew.TaskReviewed() | crew.EdgeTaken() | crew.TaskFinished():
            return event.model_dump(include={"task", "agent", "by", "verdict", "status"})
        case e.Messaged():
            return {
                "message_id": event.id,
                "sender": event.sender,
                "recipient": event.recipient,
                "intent": event.intent,
            }
        case e.Responded():
            return {"message_id": event.id, "status": "failed" if event.error else "completed"}
        case e.Stopping(exhausted=str()):
            return {"status": event.status, "exhausted": event.exhausted}
        case e.Undone():
            return {"step": event.step, "tool": event.tool, "status": "failed" if event.error else "completed"}
        case e.Ended():
            return {"status": event.status}
        case _:
            return None


def _content(event: Event) -> JsonObject:
    match event:
        case e.Started():
            return {"request": event.title}
        case e.StepFinished():
            return {"arguments": event.outcome.args and event.outcome.args.data, "error": event.outcome.error}
        case e.Refused():
            return {"reason": event.receipt.reason}
        case e.Undone():
            return {"error": event.error}
        case e.Ended() | e.WriteRetried() | crew.TaskClaimed():
            return {"reason": event.reason}
        case _:
            return {}
