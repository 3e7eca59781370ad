from contextlib import ExitStack, closing

import pytest
from sqlalchemy import create_engine, text

from jalon.activities.store.location import locate
from jalon.activities.store.store import Store
from tests.support.postgres import database


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request, tmp_path):
    if request.param == "sqlite":
        yield str(tmp_path / "jalon.db")
    else:
        with database() as url:
            yield url


@pytest.fixture
def connect(url, tmp_path):
    """Opens the one database again, as another worker would."""
    with ExitStack() as stores:
        yield lambda **options: stores.enter_context(closing(Store(url, **{"home": tmp_path} | options)))


@pytest.fixture
def store(connect):
    return connect()


@pytest.fixture
def engine(url):
    engine = create_engine(locate(url))
    yield engine
    engine.dispose()


@pytest.fixture
def sql(engine):
    """Changes the database behind Jalon's back."""

    def execute(*statements):
        with engine.begin() as connection:
            for statement in statements:
                connection.execute(text(statement))

    return execute
