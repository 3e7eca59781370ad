"""One real Temporal server for the whole session, and a worker of its own for each test."""

import gc
import signal
from contextlib import AsyncExitStack

import pytest
from temporalio.client import Client

from jalon.starter.server import LocalServer
from jalon.starter.testing import rehearsal
from tests.support import histories
from tests.support.bank import Bank
from tests.support.guarantees import assert_guarantees_held

_SERVERS = (
    "tests/activities/models/test_providers.py",
    "tests/activities/runs/test_hooks.py",
    "tests/activities/tools/test_mcp",
    "tests/benchmarks/",
    "tests/deployment/",
    "tests/examples/",
    "tests/released/test_surface.py::test_the_released_surface_is_still_there[outputs]",
    "tests/released/test_surface.py::test_the_released_surface_is_still_there[temporal]",
    "tests/restarts/",
    "tests/scripts/",
    "tests/starter/test_",
    "tests/starter/testing/",
    "tests/test_tutorial.py",
)


def pytest_addoption(parser):
    parser.addoption("--record-histories", action="store_true", help="keep the runs of the tests marked `history`")


def pytest_configure():
    # A shell starts a background job with SIGINT ignored, and the processes that tests interrupt would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_modifyitems(items):
    for item in items:
        if _needs_a_server(item):
            item.add_marker("server")


def pytest_collection_finish():
    gc.freeze()  # or every full collection goes through all the libraries that any test imports


def _needs_a_server(test):
    """Temporal, PostgreSQL, an MCP server or a model's: by its fixtures, or because it starts one itself."""
    on_postgres = "postgresql" in test.name
    return on_postgres or {"temporal", "impatient", "home"} & {*test.fixturenames} or test.nodeid.startswith(_SERVERS)


@pytest.fixture(scope="session")
def temporal(tmp_path_factory):
    server = LocalServer(tmp_path_factory.mktemp("temporal"), usual_ports=False)
    yield server.ensure()[0]
    server.stop()


@pytest.fixture
async def client(temporal):
    return await Client.connect(temporal.address)


@pytest.fixture
async def impatient(tmp_path):
    """A client of a server that finds a history long after a few steps."""
    server = LocalServer(tmp_path, usual_ports=False, settings=["limit.historyCount.suggestContinueAsNew=25"])
    yield await Client.connect(server.ensure()[0].address)
    server.stop()


@pytest.fixture
def bank():
    return Bank()


@pytest.fixture
async def rehearse(client, bank, request):
    """`await rehearse(model=…)` gives a Jalon client whose worker has the bank's tools, unless given others."""
    async with AsyncExitStack() as stack:

        async def start(config=None, **plugin):
            defaults = {"client": client} if config else {"client": client, "tools": bank.tools}
            jalon = await stack.enter_async_context(rehearsal(config, **defaults | plugin))
            stack.callback(assert_guarantees_held, jalon.store)
            if (mark := request.node.get_closest_marker("history")) and request.config.option.record_histories:
                stack.push_async_callback(histories.record, jalon.client, jalon.task_queue, *mark.args)
            return jalon

        yield start
        bank.release()
