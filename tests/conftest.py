"""One real Temporal server for the whole session, and a worker of its own for each test."""

from contextlib import AsyncExitStack

import pytest
from temporalio.client import Client

from jalon.starter.server import LocalServer
from jalon.starter.testing import rehearsal
from tests.support.bank import Bank


@pytest.fixture(scope="session")
def temporal(tmp_path_factory):
    server = LocalServer(tmp_path_factory.mktemp("temporal"), usual_ports=False)
    yield server.ensure()[0]
    server.stop()


@pytest.fixture
async def client(temporal):
    return await Client.connect(temporal.address)


@pytest.fixture
def bank():
    return Bank()


@pytest.fixture
async def rehearse(client, bank):
    """`await rehearse(model=…)` gives a Jalon client whose worker has the bank's tools, unless given others."""
    async with AsyncExitStack() as stack:

        async def start(config=None, **plugin):
            defaults = {"client": client} if config else {"client": client, "tools": bank.tools}
            return await stack.enter_async_context(rehearsal(config, **defaults | plugin))

        yield start
        bank.release()
