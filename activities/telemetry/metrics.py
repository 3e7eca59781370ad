"""Metrics, and the spans of runs and gates, from a run's new events. Imported only where telemetry is on."""

from collections.abc import Sequence
from datetime import datetime
from functools import cached_property

from opentelemetry import metrics

from ...core.approvals.decisions import GateDecision
from ...core.base.budget import Usage
from ...core.contracts.workflows import RunRef
from ...core.journal.batches import Listing
from ...core.kinds import Event, read_event
from ...core.runs import events as e
from ..store.store import Store
from .calls import model_attributes, usage_attributes
from .traces import SCOPE, TracePosition

_meter = metrics.get_meter(SCOPE)
_RUNS = _meter.create_counter("jalon.runs", "{run}", "Runs that have ended")
_CACHE_HITS = _meter.create_counter("jalon.cache.hits", "{plan}", "Plans taken from the cache")
_CACHE_MISSES = _meter.create_counter("jalon.cache.misses", "{plan}", "Plans that the cache did not have")
_STEPS = _meter.create_histogram(
    "jalon.step.duration",
    "s",
    "How long a step worked",
    explicit_bucket_boundaries_advisory=[0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 120, 600],
)
_GATES = _meter.create_histogram(
    "jalon.gate.wait",
    "s",
    "How long a gate stayed open",
    explicit_bucket_boundaries_advisory=[1, 10, 60, 300, 900, 3600, 4 * 3600, 86400, 7 * 86400],
)
_TOKENS = _meter.create_histogram(
    "gen_ai.client.token.usage",
    "{token}",
    "Tokens used by a request to a model",
    explicit_bucket_boundaries_advisory=[4**power for power in range(14)],
)


class Metrics:
    def __init__(self, store: Store, run: RunRef, listing: Listing) -> None:
        self._store = store
        self._trail = TracePosition(run)
        self._listing = listing
        self._agent = {"gen_ai.agent.name": listing.agent or listing.kind}

    def take(self, events: Sequence[Event]) -> None:
        for event in events:
            match event:
                case e.StepFinished(outcome=outcome) if outcome.called or outcome.seconds:
                    tool = {"gen_ai.tool.name": event.tool} if event.tool else {}
                    _STEPS.record(outcome.seconds, {**self._agent, **tool, "jalon.status": outcome.status})
                case e.ModelCalled():
                    self._tokens(event.usage)
                case e.PlanRevised() if event.cache_key:
                    (_CACHE_HITS if event.origin == "cache" else _CACHE_MISSES).add(1, self._agent)
                case e.Decided(decision=decision) if isinstance(decision, GateDecision):
                    self._gate(decision.gate, decision.signal, event.at)
                case e.GateClosed():
                    self._gate(event.gate, event.how, event.at)
                case e.Ended():
                    self._end(event)
                case _:
                    pass

    @cached_property
    def _past(self) -> list[Event]:
        """What gates and the run's end refer back to, which another worker may have seen."""
        events = self._store.journal.events(self._listing.id)
        return [read_event(event) for event in events if event["type"] in ("gate_opened", "model_called")]

    def _tokens(self, usage: Usage) -> None:
        labels = {**self._agent, **model_attributes(usage.model), "gen_ai.operation.name": "chat"}
        for kind, tokens in (("input", usage.input_tokens), ("output", usage.output_tokens)):
            _TOKENS.record(tokens, {**labels, "jalon.role": usage.role, "gen_ai.token.type": kind})

    def _gate(self, gate: str, outcome: str, at: str) -> None:
        if self._listing.root:  # a child's journal repeats the gates that its root holds for it
            return
        for opened in self._past:
            if isinstance(opened, e.GateOpened) and opened.gate.id == gate:
                labels = {**self._agent, "jalon.gate.kind": opened.gate.kind, "jalon.gate.outcome": outcome}
                _GATES.record((datetime.fromisoformat(at) - datetime.fromisoformat(opened.at)).total_seconds(), labels)
                named = {**labels, "jalon.run.id": self._listing.id, "jalon.gate.id": gate}
                self._trail.past_span(f"gate {opened.gate.kind}", opened.at, at, named)

    def _end(self, ended: e.Ended) -> None:
        listing = self._listing
        labels = {**self._agent, "jalon.run.kind": listing.kind, "jalon.status": ended.status}
        _RUNS.add(1, {**labels, "jalon.run.child": listing.root is not None})
        attributes = {
            **labels,
            **usage_attributes([event.usage for event in self._past if isinstance(event, e.ModelCalled)]),
            **({"error.type": ended.status} if ended.status in ("failed", "exhausted") else {}),
            "gen_ai.operation.name": "invoke_agent",
            "gen_ai.conversation.id": listing.root or listing.id,
            "jalon.run.id": listing.id,
        }
        self._trail.own_span(f"invoke_agent {listing.agent or listing.kind}", listing.started_at, ended.at, attributes)
