"""Connections and transactions: all that differs between SQLite and PostgreSQL."""

import sqlite3
import threading
import zlib
from abc import ABC, abstractmethod
from collections.abc import Generator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from pathlib import Path

from filelock import FileLock
from sqlalchemy import URL, Connection, Engine, Insert, Table, create_engine, event, exc, select

from ...core.base.errors import JalonError
from ...core.base.limits import MB
from . import migrations, schema
from .commits import Commits
from .encoding import Encoding
from .errors import StoreUnavailable
from .location import describe

PATIENCE_SECONDS = 30
"""How long a call waits for a lock or a connection before it calls the store unavailable."""

# Transactions are begun by hand, so a read costs one round trip and a write takes its lock before it looks.
_ENGINE = {"isolation_level": "AUTOCOMMIT", "hide_parameters": True, "pool_timeout": PATIENCE_SECONDS}


class _Thread(threading.local):
    transaction: Connection | None = None


class Database(ABC):
    """Connects and migrates on first use."""

    def __init__(self, url: URL) -> None:
        self.url = url
        self.encoding = Encoding()
        self._opening = threading.Lock()
        self._opened: tuple[Engine, str] | None = None
        self._thread = _Thread()

    @abstractmethod
    def exists(self) -> bool: ...

    @abstractmethod
    def insert_new(self, table: Table) -> Insert:
        """An insert that passes over the rows that are there already."""

    @abstractmethod
    def reclaim(self) -> None:
        """Gives up the space of deleted values."""

    @abstractmethod
    def scrub(self) -> None:
        """Removes the bytes of all that was deleted, as far as the database can."""

    @abstractmethod
    def _engine(self) -> Engine: ...

    @abstractmethod
    def _transaction(self, engine: Engine, lock: str, shared: bool) -> AbstractContextManager[Connection]: ...

    @abstractmethod
    def _lock(self, connection: Connection, lock: str, shared: bool) -> None:
        """Takes a further lock, until the transaction ends."""

    @property
    def id(self) -> str:
        return self.open()[1]

    def open(self) -> tuple[Engine, str]:
        if opened := self._opened:
            return opened
        with self._reporting_outages():
            engine = self._engine()
            try:
                store_id = self._migrate(engine)  # outside the lock, or callers would queue behind a dead host
            except BaseException:
                engine.dispose()
                raise
        with self._opening:
            if self._opened:
                engine.dispose()
            else:
                self._opened = engine, store_id
            return self._opened

    def close(self) -> None:
        with self._opening:
            if self._opened:
                self._opened[0].dispose()
            self._opened = None

    @contextmanager
    def read(self) -> Generator[Connection]:
        """Each statement sees one moment; two statements may see two."""
        outer = self._thread.transaction
        with self._reporting_outages(), nullcontext(outer) if outer else self.open()[0].connect() as connection:
            yield connection

    @contextmanager
    def write(self, lock: str, *, shared: bool = False) -> Generator[Connection]:
        """A durable transaction that runs alone among those naming `lock`, unless they all share it.

        What its thread reads and writes meanwhile is a part of it, and so waits for the disk only once.
        """
        if outer := self._thread.transaction:
            self._lock(outer, lock, shared)
            yield outer
            return
        with self._reporting_outages(), self._transaction(self.open()[0], lock, shared) as connection:
            self._thread.transaction = connection
            try:
                yield connection
            finally:
                self._thread.transaction = None

    def _migrate(self, engine: Engine) -> str:
        with engine.connect() as connection:
            current = migrations.stored_revision(connection) == schema.REVISION
        if not current:
            with self._transaction(engine, "schema", False) as connection:
                migrations.upgrade(connection, describe(self.url))
        with engine.connect() as connection:
            return connection.execute(select(schema.identity.c.id)).scalar_one()

    @contextmanager
    def _reporting_outages(self) -> Generator[None]:
        try:
            yield
        except (exc.IntegrityError, exc.DataError):
            raise  # about the data, so waiting would not help
        except (exc.DBAPIError, exc.TimeoutError, sqlite3.Error, OSError) as error:
            cause = str(getattr(error, "orig", error)).partition("\n")[0]
            raise StoreUnavailable(f"the store ({describe(self.url)}) is unavailable: {cause}") from None


class SQLite(Database):
    def __init__(self, url: URL) -> None:
        super().__init__(url)
        self._path = Path(url.database or "")
        self._commits = Commits(PATIENCE_SECONDS)

    def exists(self) -> bool:
        return self._path.exists()

    def insert_new(self, table: Table) -> Insert:
        return table.insert().prefix_with("OR IGNORE")

    def reclaim(self) -> None:
        with self._reporting_outages(), self._bare_connection() as connection:
            # As a script, because `execute` would free a single page.
            connection.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE)")

    def scrub(self) -> None:
        """Free pages and the log hold earlier versions of rows, so the file is written anew and the log emptied."""
        with self._reporting_outages(), self._bare_connection() as connection:
            connection.execute("VACUUM")
            if connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                raise TimeoutError("another program is still reading its log, which holds erased data")

    def _engine(self) -> Engine:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        # Switching to WAL ignores the busy timeout, so processes that start together take turns.
        with FileLock(f"{self._path}.lock", timeout=PATIENCE_SECONDS), self._bare_connection() as connection:
            if connection.execute("PRAGMA journal_mode").fetchone() != ("wal",):
                connection.executescript("PRAGMA auto_vacuum=INCREMENTAL; PRAGMA journal_mode=WAL")
        engine = create_engine(self.url, connect_args={"timeout": PATIENCE_SECONDS}, max_overflow=-1, **_ENGINE)
        event.listen(engine, "connect", self._make_durable)
        return engine

    def _bare_connection(self) -> closing[sqlite3.Connection]:
        return closing(sqlite3.connect(self._path, timeout=PATIENCE_SECONDS))

    @staticmethod
    def _make_durable(connection: sqlite3.Connection, _: object) -> None:
        connection.executescript(f"PRAGMA synchronous=FULL; PRAGMA fullfsync=ON; PRAGMA journal_size_limit={16 * MB}")

    def _transaction(self, engine: Engine, lock: str, shared: bool) -> AbstractContextManager[Connection]:
        return self._commits.transaction(engine)

    def _lock(self, connection: Connection, lock: str, shared: bool) -> None:
        """Its one writer has every lock."""


class PostgreSQL(Database):
    _LOCK_SPACE = int.from_bytes(b"jaln")
    """Keeps our advisory locks apart from a host application's."""

    def exists(self) -> bool:
        return True

    def insert_new(self, table: Table) -> Insert:
        from sqlalchemy.dialects.postgresql import insert

        return insert(table).on_conflict_do_nothing()

    def reclaim(self) -> None:
        with self.read() as connection:
            connection.exec_driver_sql(f"VACUUM {schema.values.name}")

    def scrub(self) -> None:
        with self.read() as connection:
            connection.exec_driver_sql(f"VACUUM {', '.join(schema.metadata.tables)}")

    def _engine(self) -> Engine:
        defaults = {"connect_timeout": "5", "keepalives_idle": "10", "tcp_user_timeout": "30000"}
        url = self.url.set(query={**defaults, "application_name": "jalon", **self.url.query})
        try:
            # A statement is prepared for one session, and a pooler may give each transaction another.
            unprepared = {"prepare_threshold": None}
            return create_engine(
                url, connect_args=unprepared, pool_pre_ping=True, pool_size=10, max_overflow=5, **_ENGINE
            )
        except ImportError:
            raise JalonError("a PostgreSQL store needs psycopg: install Jalon's extra, `jalon[postgres]`") from None

    @contextmanager
    def _transaction(self, engine: Engine, lock: str, shared: bool) -> Generator[Connection]:
        with engine.begin() as connection:
            connection.exec_driver_sql(
                "BEGIN ISOLATION LEVEL READ COMMITTED;"
                f"SET LOCAL lock_timeout = '{PATIENCE_SECONDS}s';"
                # A worker that stalls in a transaction must not hold its run for ever.
                f"SET LOCAL idle_in_transaction_session_timeout = '{PATIENCE_SECONDS}s';"
                f"{self._locking(lock, shared)}"
            )
            yield connection

    def _lock(self, connection: Connection, lock: str, shared: bool) -> None:
        connection.exec_driver_sql(self._locking(lock, shared))

    def _locking(self, lock: str, shared: bool) -> str:
        take = "pg_advisory_xact_lock_shared" if shared else "pg_advisory_xact_lock"
        number = zlib.crc32(ascii(lock).encode()) >> 1  # names that collide merely take turns
        return f"SELECT {take}({self._LOCK_SPACE}, {number})"
