"""One format for every log line of a process, Jalon's or a tool's, with the run and step that it comes from."""

import logging
from typing import TextIO

from structlog import dev, processors, stdlib
from structlog.typing import EventDict

from ..activities.secrets import masked
from ..activities.telemetry.calls import at_step
from ..activities.telemetry.traces import TracePosition, at_work_for, wants_content
from ..core.contracts.activities import OUTAGE
from ..core.reports.temporal_ui import visible

_CHATTY = ("alembic", "httpcore", "httpcore2", "httpx", "httpx2", "mcp", "openai", "temporalio", "urllib3")
"""Below a warning, these tell of every request, and some with its body."""
_MESSAGES = ("event", "error", "reason", "exception")


def log_to(stream: TextIO, level: int, as_json: bool) -> None:
    console = (_as_text, dev.ConsoleRenderer(colors=stream.isatty(), exception_formatter=dev.plain_traceback))
    rendering = (processors.JSONRenderer(),) if as_json else console
    handler = logging.StreamHandler(stream)
    handler.setFormatter(
        stdlib.ProcessorFormatter(
            foreign_pre_chain=[
                processors.TimeStamper(fmt="iso"),
                stdlib.add_log_level,
                stdlib.add_logger_name,
                _placed,
                stdlib.ExtraAdder(),
                _discreet,
            ],
            processors=[
                stdlib.ProcessorFormatter.remove_processors_meta,
                processors.format_exc_info,
                _masked,
                *rendering,
            ],
        )
    )
    logging.basicConfig(handlers=[handler], level=level, force=True)
    for name in _CHATTY:
        logging.getLogger(name).setLevel(max(level, logging.WARNING))


def _placed(_: object, __: str, line: EventDict) -> EventDict:
    if run := at_work_for.get():
        line.update(
            run=run.id, trace_id=TracePosition(run).trace_id, **({"step": step} if (step := at_step.get()) else {})
        )
    return line


def _discreet(_: object, __: str, line: EventDict) -> EventDict:
    """Temporal logs the error of each failed activity, which may quote a plan, an argument or a model's reply."""
    if line["logger"] == "temporalio.activity" and "exc_info" in line and not wants_content():
        error = line.pop("exc_info")[1]
        kind = getattr(error, "type", None) or type(error).__name__
        line["error"] = str(error) if kind == OUTAGE else kind
    return line


def _masked(_: object, __: str, line: EventDict) -> EventDict:
    return {
        name: masked(value) if name in _MESSAGES and isinstance(value, str) else value for name, value in line.items()
    }


def _as_text(_: object, __: str, line: EventDict) -> EventDict:
    """A name that someone chose cannot start a line of its own, or drive the terminal."""
    return {
        name: visible(value) if isinstance(value, str) and name != "exception" else value
        for name, value in line.items()
    }
