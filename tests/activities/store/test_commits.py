import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from sqlalchemy import create_engine, event, exc

from jalon.activities.store.commits import Commits

TABLE = "CREATE TABLE numbers (n INTEGER PRIMARY KEY, parent REFERENCES numbers DEFERRABLE INITIALLY DEFERRED)"


class Writers:
    def __init__(self, path):
        self.path, self.commits, self.statements = path, Commits(60), []
        self.engine = create_engine(f"sqlite:///{path}", isolation_level="AUTOCOMMIT")
        event.listen(self.engine, "connect", self._prepare)
        with self.commits.transaction(self.engine) as connection:
            connection.exec_driver_sql(TABLE)
        self.statements.clear()

    def _prepare(self, connection, _):
        connection.executescript("PRAGMA journal_mode=WAL; PRAGMA foreign_keys=ON")
        connection.set_trace_callback(self.statements.append)

    def committed(self):
        with closing(sqlite3.connect(self.path)) as outsider:
            return {number for (number,) in outsider.execute("SELECT n FROM numbers")}

    def write(self, number, *, then="SELECT 1", followers=0):
        with self.commits.transaction(self.engine) as connection:
            connection.exec_driver_sql(f"INSERT INTO numbers VALUES ({number}, NULL)")
            while len(self.commits._queued) < followers:
                time.sleep(0.001)
            connection.exec_driver_sql(then)
        assert number in self.committed()

    def together(self, first, *rest):
        """What each writer raised, given the statement with which each goes on after adding its number."""
        with ThreadPoolExecutor(1 + len(rest)) as threads:
            writes = [threads.submit(self.write, 0, then=first, followers=len(rest))]
            while not self.statements:
                time.sleep(0.001)
            writes += [threads.submit(self.write, number, then=then) for number, then in enumerate(rest, 1)]
        return [write.exception() for write in writes]


@pytest.fixture
def writers(tmp_path):
    writers = Writers(tmp_path / "numbers.db")
    yield writers
    writers.engine.dispose()


def test_writers_that_wait_share_one_commit_and_none_returns_before_it(writers):
    assert writers.together(*["SELECT 1"] * 5) == [None] * 5
    assert writers.statements.count("COMMIT") == 1


@pytest.mark.parametrize("failing", [{0}, {1, 3}, {0, 1, 2, 3}])
def test_a_writer_that_fails_takes_back_only_its_own_work(writers, failing):
    errors = writers.together(*("NONSENSE" if number in failing else "SELECT 1" for number in range(4)))
    assert {number for number, error in enumerate(errors) if error} == failing
    assert writers.committed() == {0, 1, 2, 3} - failing


def test_a_commit_that_fails_fails_every_writer_and_the_next_starts_clean(writers):
    errors = writers.together("SELECT 1", "INSERT INTO numbers VALUES (7, 404)", "SELECT 1")
    assert all(isinstance(error, exc.IntegrityError) for error in errors)
    writers.write(9)
    assert writers.committed() == {9}


def test_nobody_is_told_of_success_when_sqlite_itself_rolls_back(writers):
    """As it does when the disk is full."""
    errors = writers.together("SELECT 1", "INSERT OR ROLLBACK INTO numbers VALUES (0, NULL)")
    assert all(isinstance(error, exc.DBAPIError) for error in errors)
    assert writers.committed() == set()
