"""Exporting and logging in Jalon's own processes. A host application has its own, so the plugin never comes here."""

import logging
import os
import sys
from collections.abc import Generator
from contextlib import ExitStack, contextmanager
from typing import Any

from ..core.base.errors import JalonError

_OTLP = {"http/protobuf": "otlp_proto_http", "grpc": "otlp_proto_grpc"}


@contextmanager
def exporting() -> Generator[None]:
    """Installs the providers that the `OTEL_*` variables ask for, and sends what they still hold on the way out."""
    spans, measures = _exporters("traces"), _exporters("metrics")
    with ExitStack() as stack:
        if spans or measures:
            _install(stack, spans, measures)
        yield


def start_logging(*, by_default: bool, as_json: bool = False) -> bool:
    """Logs to standard error: unless `by_default`, only if a JALON_LOG_ variable is set. True if it logs as JSON."""
    level, form = os.environ.get("JALON_LOG_LEVEL", ""), os.environ.get("JALON_LOG_FORMAT", "")
    if not (by_default or level or form):
        return False
    if level.lower() not in ("", "debug", "info", "warning", "error"):
        raise JalonError(f'JALON_LOG_LEVEL is "{level}": choose debug, info, warning or error')
    if form.lower() not in ("", "console", "json"):
        raise JalonError(f'JALON_LOG_FORMAT is "{form}": choose console or json')
    from .logs import log_to

    as_json = as_json or form.lower() == "json"
    log_to(sys.stderr, logging.getLevelNamesMapping()[level.upper() or "INFO"], as_json)
    return as_json


def _exporters(signal: str) -> list[Any]:
    """An OTLP endpoint is enough to turn a signal on. With no variable set, nothing is sent anywhere."""

    def otlp(setting: str) -> str | None:
        own = os.environ.get(f"OTEL_EXPORTER_OTLP_{signal.upper()}_{setting}")
        return own or os.environ.get(f"OTEL_EXPORTER_OTLP_{setting}")

    variable = f"OTEL_{signal.upper()}_EXPORTER"
    names = (os.environ.get(variable) or ("otlp" if otlp("ENDPOINT") else "none")).lower().replace(",", " ").split()
    if "none" in names or os.environ.get("OTEL_SDK_DISABLED", "").lower() == "true":
        return []
    if (protocol := otlp("PROTOCOL") or "http/protobuf") not in _OTLP and "otlp" in names:
        raise JalonError(f'the OTLP protocol "{protocol}" is not supported: choose {" or ".join(_OTLP)}')
    from importlib.metadata import entry_points

    installed = entry_points(group=f"opentelemetry_{signal}_exporter")
    names = [_OTLP[protocol] if name == "otlp" else name for name in names]
    if missing := next((name for name in names if name not in installed.names), None):
        package = f"opentelemetry-exporter-{missing.replace('_', '-')}"
        raise JalonError(f'there is no exporter "{missing}" for {signal}: install {package}, or change {variable}')
    return [installed[name].load()() for name in names]


def _install(stack: ExitStack, spans: list[Any], measures: list[Any]) -> None:
    from opentelemetry import metrics, trace
    from opentelemetry.sdk.metrics import MeterProvider
    from opentelemetry.sdk.metrics.export import MetricReader, PeriodicExportingMetricReader
    from opentelemetry.sdk.resources import SERVICE_NAME, OTELResourceDetector, Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    resource = Resource.create({SERVICE_NAME: OTELResourceDetector().detect().attributes.get(SERVICE_NAME, "jalon")})
    if spans:
        trace.set_tracer_provider(tracing := TracerProvider(resource=resource, shutdown_on_exit=False))
        stack.callback(tracing.shutdown)
        for exporter in spans:
            tracing.add_span_processor(BatchSpanProcessor(exporter))
    if measures:  # one that is scraped, as Prometheus's is, is a reader already
        readers = [each if isinstance(each, MetricReader) else PeriodicExportingMetricReader(each) for each in measures]
        metrics.set_meter_provider(metering := MeterProvider(readers, resource, shutdown_on_exit=False))
        stack.callback(metering.shutdown)
