"""A run's place in its trace, and spans beneath it. They go to whatever provider the process has."""

import os
import sys
from collections.abc import Generator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from copy import copy
from dataclasses import dataclass
from datetime import datetime
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, TypeAlias

from ...core.base.data import digest_of
from ...core.contracts.workflows import RunRef
from ..secrets import masked

if TYPE_CHECKING:
    from opentelemetry.context import Context
    from opentelemetry.trace import Span

Attributes: TypeAlias = Mapping[str, str | int | float | bool | tuple[str, ...]]

SCOPE = "jalon"
CONTENT_VARIABLE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"

at_work_for: ContextVar[RunRef | None] = ContextVar("jalon run", default=None)


def is_on() -> bool:
    """A process that exports anything has imported the SDK. Others need not even import the API."""
    return "opentelemetry.sdk" in sys.modules


def wants_content() -> bool:
    """Whether prompts, arguments, results and the errors that may quote them were asked for."""
    return os.environ.get(CONTENT_VARIABLE, "").lower() in ("true", "span_only", "span_and_event")


@dataclass(frozen=True)
class TracePosition:
    """A run outlives processes, so its span is made when it ends, under an id that every worker can work out."""

    run: RunRef

    @property
    def trace_id(self) -> str:
        return self.run.trace.split("-")[1] if self.run.trace else digest_of(self.run.origin)[:32]

    def inside(self) -> "Context":
        return self._under(self._span_id(self.run.id))

    def past_span(self, name: str, began: str, ended: str, attributes: Attributes) -> None:
        from opentelemetry import trace

        _finish(trace.get_tracer(SCOPE), name, self.inside(), began, ended, attributes)

    def own_span(self, name: str, began: str, ended: str, attributes: Attributes) -> None:
        from opentelemetry import trace

        # The API has no way to choose a span's id. A copy of the SDK's tracer has, and leaves the host's as it is.
        tracer = trace.get_tracer(SCOPE)
        own: Any = copy(getattr(tracer, "_tracer", tracer))  # Temporal's provider wraps the SDK's tracer
        own.id_generator = SimpleNamespace(
            generate_span_id=lambda: int(self._span_id(self.run.id), 16),
            generate_trace_id=lambda: int(self.trace_id, 16),
            is_trace_id_random=lambda: False,
        )
        _finish(own, name, self._under(self._parent_id()), began, ended, attributes)

    def _span_id(self, run: str) -> str:
        return digest_of(self.run.origin, run)[:16]

    def _parent_id(self) -> str:
        """A child's id is its parent's, a slash and a name."""
        run = self.run
        if run.id != run.root:
            return self._span_id(run.id.rpartition("/")[0])
        return run.trace.split("-")[2] if run.trace else "0"

    def _under(self, span_id: str) -> "Context":
        from opentelemetry import trace

        flags = trace.TraceFlags(int(self.run.trace[-2:], 16) if self.run.trace else trace.TraceFlags.SAMPLED)
        parent = trace.SpanContext(int(self.trace_id, 16), int(span_id, 16), is_remote=True, trace_flags=flags)
        return trace.set_span_in_context(trace.NonRecordingSpan(parent))


def start_trace(run: str) -> str | None:
    """The W3C `traceparent` of a brief span under the current one. The sampler's word on it holds for the whole run."""
    with span("start_run", {"jalon.run.id": run}) as opened:
        if opened is None or not (made := opened.get_span_context()).is_valid:
            return None
        return f"00-{made.trace_id:032x}-{made.span_id:016x}-{made.trace_flags:02x}"


@contextmanager
def activity_span(run: RunRef, operation: str, attempt: int) -> Generator[None]:
    at_work_for.set(run)  # each activity has a context of its own
    attributes = {"jalon.run.id": run.id, "jalon.attempt": attempt}
    with span(operation, attributes, parent=TracePosition(run).inside()) if is_on() else nullcontext():
        yield


def span(
    name: str, attributes: Attributes, *, parent: "Context | None" = None, client: bool = False
) -> "AbstractContextManager[Span | None]":
    return _span(name, attributes, parent, client) if is_on() else nullcontext()


@contextmanager
def _span(name: str, attributes: Attributes, parent: "Context | None", client: bool) -> "Generator[Span]":
    from opentelemetry import trace

    kind = trace.SpanKind.CLIENT if client else trace.SpanKind.INTERNAL
    with trace.get_tracer(SCOPE).start_as_current_span(
        name, parent, kind, attributes, record_exception=False, set_status_on_exception=False
    ) as opened:
        try:
            yield opened
        except BaseException as error:
            opened.set_attribute("error.type", type(error).__name__)
            opened.set_status(trace.StatusCode.ERROR, masked(str(error)) if wants_content() else None)
            raise


def _finish(tracer: Any, name: str, parent: "Context", began: str, ended: str, attributes: Attributes) -> None:
    from opentelemetry.trace import StatusCode

    made: Span = tracer.start_span(name, parent, attributes=attributes, start_time=_nanoseconds(began))
    if "error.type" in attributes:
        made.set_status(StatusCode.ERROR)
    made.end(_nanoseconds(ended))


def _nanoseconds(moment: str) -> int:
    return int(datetime.fromisoformat(moment).timestamp() * 1e9)
