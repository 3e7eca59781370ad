"""A real PostgreSQL on loopback: `with database() as url`, or the `postgres_url` fixture."""

import atexit
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

import psycopg
import pytest

from jalon.starter.programs import install

# PostgreSQL refuses to run as root, and the account that runs it instead cannot see into root's home.
_ROOT = os.geteuid() == 0
_ACCOUNT = {"user": "nobody", "group": 65534, "extra_groups": []} if _ROOT else {}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def _connects(process, url):
    """Waits until the process takes a connection. False if it ends first."""
    deadline = time.monotonic() + 60
    while process.poll() is None and time.monotonic() < deadline:
        try:
            psycopg.connect(url).close()
        except psycopg.OperationalError:
            time.sleep(0.02)
        else:
            return True
    return False


class Server:
    """A server of one's own, which may be stopped and started again. Unless `durable`, it never waits for the disk."""

    def __init__(self, *, durable=False):
        self._bin = install("postgresql=17", into=Path("/var/cache/jalon") if _ROOT else None)
        self._folder = Path(tempfile.mkdtemp(prefix="jalon-postgres-", dir="/tmp" if _ROOT else None))
        if _ROOT:
            shutil.chown(self._folder, "nobody")
        self.port = free_port()
        self._settings = {"listen_addresses": "127.0.0.1", "port": self.port, "unix_socket_directories": ""}
        self._settings["fsync"] = "on" if durable else "off"
        self._process = None

    def __enter__(self):
        options = ["--username=jalon", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync"]
        if self._spawn("initdb", *options).wait():
            raise self._failure()
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._folder)

    def url(self, name="postgres"):
        return f"postgresql://jalon@127.0.0.1:{self.port}/{name}"

    def start(self):
        self._process = self._spawn("postgres", *(f"--{name}={value}" for name, value in self._settings.items()))
        if not _connects(self._process, self.url()):
            raise self._failure()

    def stop(self):
        """At once, as in a crash."""
        self._process.send_signal(signal.SIGQUIT)
        self._process.wait()

    @contextmanager
    def database(self):
        name = f"test_{uuid.uuid4().hex}"
        self._execute(f"CREATE DATABASE {name}")
        try:
            yield self.url(name)
        finally:
            self._execute(f"DROP DATABASE {name} WITH (FORCE)")

    def _execute(self, statement):
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(statement)

    def _spawn(self, program, *options):
        command = [self._bin / program, "-D", "data", *options]
        with (self._folder / "log").open("ab") as log:
            return subprocess.Popen(command, cwd=self._folder, stdout=log, stderr=log, **_ACCOUNT)

    def _failure(self):
        return RuntimeError(f"PostgreSQL did not start:\n{(self._folder / 'log').read_text()}")


@contextmanager
def pooled(url):
    """The same database's URL through a PgBouncer in transaction mode, which has one session for all its clients."""
    if not (program := shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")):
        pytest.skip("it needs pgbouncer on PATH, which .ci/run installs")
    direct, port = urlsplit(url), free_port()
    with tempfile.NamedTemporaryFile("w", suffix=".ini", dir="/tmp") as settings:
        settings.write(
            f"[databases]\n* = host=127.0.0.1 port={direct.port} user=jalon\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n"
            "pool_mode = transaction\ndefault_pool_size = 1\n"
        )
        settings.flush()
        Path(settings.name).chmod(0o644)
        with subprocess.Popen([program, settings.name], **_ACCOUNT) as process:
            try:
                through = f"postgresql://jalon@127.0.0.1:{port}{direct.path}"
                assert _connects(process, through), "PgBouncer did not start"
                yield through
            finally:
                process.kill()


@cache
def _shared():
    server = Server().__enter__()
    atexit.register(server.__exit__)
    return server


def database():
    """A context manager that gives the URL of an empty database, on a server that this process starts once."""
    return _shared().database()


@pytest.fixture
def postgres_url():
    with database() as url:
        yield url
