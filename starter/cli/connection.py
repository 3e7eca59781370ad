"""A command's connection to Temporal, and the signals that end it."""

import asyncio
import functools
import logging
import os
import signal
import time
from collections.abc import AsyncGenerator, Generator
from contextlib import asynccontextmanager, contextmanager

from temporalio.runtime import LoggingConfig, Runtime, TelemetryConfig, TelemetryFilter
from temporalio.service import RPCError

from ...core.base.errors import JalonError
from ...worker.configuration import Project
from ...worker.telemetry import exporting, start_logging
from ..client.connection import Unreachable, temporal_settings
from ..client.jalon import Jalon
from .output import say
from .suggestions import suggestion

_ENDINGS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_RETRY_SECONDS = 0.5


def is_local() -> bool:
    """Whether Temporal's settings leave Jalon to its own server."""
    return not temporal_settings().get("target_host")


@functools.cache
def hush_temporal() -> None:
    """The SDK warns of each failed activity and retried call, which the view of the run says better."""
    if logging.lastResort and not os.environ.get("JALON_LOG_LEVEL"):
        logging.lastResort.addFilter(lambda record: record.name not in ("temporalio.activity", "jalon.attach"))
        errors_only = TelemetryConfig(logging=LoggingConfig(TelemetryFilter("ERROR", "ERROR")))
        Runtime.set_default(Runtime(telemetry=errors_only), error_if_already_set=False)


@asynccontextmanager
async def connected(project: Project, patience: float = 0) -> AsyncGenerator[Jalon]:
    """Starts the local server if it is needed, and says so. Another server has `patience` seconds to come up."""
    start_logging(by_default=False)
    jalon = await _reached(project, patience)
    if jalon.server and jalon.started_server:
        say((f"Started a local Temporal server. Stop it with `{suggestion(project, 'server', 'stop')}`.", "dim"))
    try:
        with exporting():
            yield jalon
    except RPCError as error:
        address = jalon.client.service_client.config.target_host
        raise JalonError(f"Temporal at {address} answered {error.status.name}: {error.message}") from None
    finally:
        if jalon.store:
            jalon.store.close()


async def _reached(project: Project, patience: float) -> Jalon:
    deadline, is_said = time.monotonic() + patience, False
    while True:
        try:
            return await Jalon.connect(project)
        except Unreachable as error:
            if time.monotonic() >= deadline:
                raise
            if not is_said:
                logging.getLogger("jalon").warning("Trying again for up to %d s: %s", patience, error)
            is_said = True
            await asyncio.sleep(_RETRY_SECONDS)


@contextmanager
def interruption() -> Generator[asyncio.Future[int]]:
    """A future that gets the number of the first signal to end. A second Ctrl-C ends the process there and then."""
    loop = asyncio.get_running_loop()
    received: asyncio.Future[int] = loop.create_future()

    def on_signal(number: int) -> None:
        if not received.done():
            received.set_result(number)
        elif number == signal.SIGINT:
            os._exit(128 + number)

    # Under nohup, a hang-up is meant to be ignored.
    handled = [each for each in _ENDINGS if each != signal.SIGHUP or signal.getsignal(each) != signal.SIG_IGN]
    for number in handled:
        loop.add_signal_handler(number, on_signal, number)
    try:
        yield received
    finally:
        for number in handled:
            loop.remove_signal_handler(number)
