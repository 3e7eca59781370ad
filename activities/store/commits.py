"""SQLite has one writer and each commit waits for the disk, so threads that write at one time share a commit."""

import threading
import time
from collections.abc import Generator
from concurrent.futures import Future
from contextlib import contextmanager

from sqlalchemy import Connection, Engine


class _Group:
    """One real transaction. Each member after the first stands behind a savepoint, so that it can fail alone."""

    def __init__(self, engine: Engine) -> None:
        self.connection = engine.connect()
        self.members = 0
        self.committed: Future[None] = Future()

    def join(self) -> None:
        self._end_on_error("SAVEPOINT member" if self.members else "BEGIN IMMEDIATE")
        self.members += 1

    def withdraw(self) -> None:
        self.members -= 1
        self._end_on_error("ROLLBACK TO member" if self.members else "ROLLBACK")

    def commit(self) -> None:
        if self.members:
            self._end_on_error("COMMIT")
        self.connection.close()
        self.committed.set_result(None)

    def _end_on_error(self, statement: str) -> None:
        try:
            self.connection.exec_driver_sql(statement)
        except BaseException as error:
            self.committed.set_exception(error)
            self.connection.invalidate()
            self.connection.close()
            raise


class Commits:
    def __init__(self, patience: float) -> None:
        self._patience = patience
        self._turn = threading.Lock()  # SQLite waits for its own lock by sleeping, so threads queue here instead
        self._queued: set[int] = set()
        self._group: _Group | None = None

    @contextmanager
    def transaction(self, engine: Engine) -> Generator[Connection]:
        """Ends only when what it wrote is on disk. The last thread in the queue commits for those before it."""
        with self._joined(engine) as group:
            try:
                yield group.connection
            except BaseException:
                group.withdraw()
                raise
        group.committed.result(self._patience)

    @contextmanager
    def _joined(self, engine: Engine) -> Generator[_Group]:
        thread, deadline = threading.get_ident(), time.monotonic() + self._patience
        self._queued.add(thread)
        try:
            self._turn.acquire()
        finally:
            self._queued.remove(thread)
        try:
            if self._group is None or self._group.committed.done():
                if time.monotonic() > deadline:  # or each thread in turn would wait out another process's lock
                    raise TimeoutError("database is locked")
                self._group = _Group(engine)
            group = self._group
            try:
                group.join()
                yield group
            finally:
                if not group.committed.done() and not self._queued:
                    group.commit()
        finally:
            self._turn.release()
