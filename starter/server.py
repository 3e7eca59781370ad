"""The local Temporal server of one state folder, for when no other is configured."""

import fcntl
import os
import re
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path

from filelock import FileLock

from ..core.base.data import Frozen
from ..core.base.errors import JalonError
from ..core.contracts.workflows import AGENT_ATTRIBUTE, STATUS_ATTRIBUTE
from .programs import temporal_binary

HOST = "127.0.0.1"
NAMESPACE = "default"
USUAL_PORTS = (7233, 8233)
RETENTION_DAYS = 90
SEARCH_ATTRIBUTES = (STATUS_ATTRIBUTE, AGENT_ATTRIBUTE)

_TUNING = (
    # The stock server polls its one shard 20 times a second, which adds 75 ms to each step of a run.
    "history.transferProcessorMaxPollRPS=10000",
    "system.enableActivityEagerExecution=true",
    "matching.numTaskqueueReadPartitions=1",
    "matching.numTaskqueueWritePartitions=1",
)
_ATTEMPTS = 4
_START_SECONDS = 60
_STOP_SECONDS = 15
_RELEASE_SECONDS = 2


class ServerInfo(Frozen):
    address: str
    ui_url: str
    pid: int
    namespace: str = NAMESPACE


class LocalServer:
    """The server process inherits a lock on a file, and it is alive exactly as long as that lock is held.

    A pid cannot say as much: it may be a zombie's or, after a reboot, another program's.
    """

    def __init__(
        self, home: Path, *, usual_ports: bool = True, settings: Sequence[str] = (), tuned: bool = True
    ) -> None:
        """`settings` are values of Temporal's dynamic configuration, each as KEY=VALUE. `tuned` adds Jalon's own."""
        self._settings = (*_TUNING, *settings) if tuned else settings
        self._usual_ports = usual_ports
        self._folder = home.absolute() / "server"
        self.log = self._folder / "server.log"
        self._alive = self._folder / "alive.lock"
        self._pid = self._folder / "pid"
        self._ports = self._folder / "ports"
        self._ready = self._folder / "ready.json"

    def status(self) -> ServerInfo | None:
        """The server, if it is running and has finished starting."""
        with suppress(FileNotFoundError):
            if self._is_alive():
                return ServerInfo.model_validate_json(self._ready.read_bytes())
        return None

    def ensure(self) -> tuple[ServerInfo, bool]:
        """The running server, and whether this call started it."""
        with self._turn():
            if info := self.status():
                # A killed server holds its lock for a moment longer, so it has to answer as well.
                if not _wait(lambda: _answers(info.ui_url) or not self._is_alive(), _STOP_SECONDS):
                    raise JalonError(
                        f"the local Temporal server (pid {info.pid}) does not answer: "
                        f"see {self.log}, or run `jalon server stop` and try again"
                    )
                if self._is_alive():
                    return info, False
            self._end()  # an interrupted command may have left one half started
            return self._start(temporal_binary()), True

    def stop(self) -> bool:
        """Stops the server, keeping its runs on disk. False if it was not running."""
        if not self._folder.exists():
            return False
        with self._turn():
            return self._end()

    @contextmanager
    def _turn(self) -> Generator[None]:
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with FileLock(self._folder / "turn.lock"):
                yield
        except OSError as error:
            raise JalonError(
                f"cannot run the local Temporal server in {self._folder}: {error}. "
                "Set JALON_HOME to a folder that you can write to, or TEMPORAL_ADDRESS to another server."
            ) from error

    def _is_alive(self) -> bool:
        try:
            with self._alive.open("rb") as lock:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except FileNotFoundError:
            return False
        except BlockingIOError:
            return True
        return False

    def _start(self, binary: Path) -> ServerInfo:
        former = [int(port) for port in self._ports.read_text().split()] if self._ports.exists() else []
        wanted = [former, USUAL_PORTS if self._usual_ports else ()]
        said = ""
        # Another program may take a port between our look and the server's bind. Then the server exits.
        for attempt in range(1, _ATTEMPTS + 1):
            if former:  # running workers know these, and one may be busy for only a moment after a kill
                _wait(lambda: _choose_ports([former]) == former, _RELEASE_SECONDS)
            port, ui_port = _choose_ports(wanted if attempt < _ATTEMPTS else [])
            try:
                if info := self._launch(binary, port, ui_port):
                    _replace(self._ports, f"{port} {ui_port}")
                    _replace(self._ready, info.model_dump_json())
                    return info
            except BaseException:
                self._end()
                raise
            self._end()
            said = self._said().strip()[-600:]
        raise JalonError(f"the local Temporal server ({binary}) did not start. The end of {self.log}:\n{said}")

    def _launch(self, binary: Path, port: int, ui_port: int) -> ServerInfo | None:
        self._spawn([str(binary), *_arguments(port, ui_port, self._settings)])
        info = ServerInfo(address=f"{HOST}:{port}", ui_url=f"http://{HOST}:{ui_port}", pid=int(self._pid.read_text()))

        def announced() -> bool:
            # An answer on the port could come from another folder's server. Ours prints this once the port is its own.
            return bool(re.search(rf"Server: +\S+:{port}\b", self._said())) and _answers(info.ui_url)

        if not _wait(lambda: announced() or not self._is_alive(), _START_SECONDS):
            raise JalonError(f"the local Temporal server did not start within {_START_SECONDS} s: see {self.log}")
        return info if self._is_alive() and self._keep_runs(binary, info) and self._is_alive() else None

    def _spawn(self, command: Sequence[str]) -> None:
        self._ready.unlink(missing_ok=True)
        self._pid.unlink(missing_ok=True)
        if self.log.exists():
            self.log.replace(self.log.with_suffix(".log.1"))
        with self._alive.open("ab") as lock, self.log.open("ab") as log:
            fcntl.flock(lock, fcntl.LOCK_EX)
            # The shell exits at once, so the server is nobody's child here, and its pid is saved even if we die now.
            subprocess.run(
                ["/bin/sh", "-c", '"$@" & echo $! > pid', "sh", *command],
                cwd=self._folder,
                env=_environment(),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[lock.fileno()],
                start_new_session=True,
            )

    def _keep_runs(self, binary: Path, info: ServerInfo) -> bool:
        """Lengthens the namespace's retention from one day, which no flag of the server can do."""
        command = [str(binary), "operator", "namespace", "update", f"--retention={RETENTION_DAYS * 24}h"]
        command += [f"--address={info.address}", f"--namespace={info.namespace}", "--command-timeout=20s"]
        with self.log.open("ab") as log:
            done = subprocess.run(command, env=_environment(), stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        return done.returncode == 0

    def _end(self) -> bool:
        if not self._is_alive():
            return False
        self._ready.unlink(missing_ok=True)
        pid = int(self._pid.read_text())
        for order in (signal.SIGTERM, signal.SIGKILL):
            with suppress(ProcessLookupError):
                os.kill(pid, order)
            if _wait(lambda: not self._is_alive(), _STOP_SECONDS):
                return True
        raise JalonError(f"the local Temporal server (pid {pid}) does not stop: see {self.log}")

    def _said(self) -> str:
        return self.log.read_text(encoding="utf-8", errors="replace")


def _arguments(port: int, ui_port: int, settings: Sequence[str]) -> list[str]:
    return [
        *("server", "start-dev", f"--ip={HOST}", f"--port={port}", f"--ui-port={ui_port}"),
        # Relative to the server's folder, so that no sign in that folder's name can be misread as part of a URL.
        *("--db-filename=temporal.db", "--sqlite-pragma=journal_mode=WAL"),
        *(f"--dynamic-config-value={setting}" for setting in settings),
        *(f"--search-attribute={name}=Keyword" for name in SEARCH_ATTRIBUTES),
    ]


def _environment() -> dict[str, str]:
    """Without the user's Temporal settings, which are meant for some other server, and with no call home."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("TEMPORAL_")}
    return kept | {"TEMPORAL_CONFIG_FILE": os.devnull, "TEMPORAL_VERSION_CHECK_DISABLED": "1"}


def _choose_ports(wanted: Sequence[Sequence[int]]) -> list[int]:
    """A port for the server and one for its UI: for each, the first that is free of those wanted, else any."""
    chosen: list[int] = []
    with ExitStack() as held:
        for index in range(2):
            for port in [*(pair[index] for pair in wanted if pair), 0]:
                with suppress(OSError):
                    chosen.append(held.enter_context(socket.create_server((HOST, port))).getsockname()[1])
                    break
            else:
                raise JalonError(f"cannot listen on {HOST}: set TEMPORAL_ADDRESS to use another server")
    return chosen


def _answers(url: str) -> bool:
    with suppress(OSError, HTTPException), closing(HTTPConnection(url.removeprefix("http://"), timeout=5)) as ui:
        ui.request("GET", "/api/v1/settings")
        return ui.getresponse().status == 200
    return False


def _wait(condition: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True


def _replace(path: Path, text: str) -> None:
    draft = path.with_suffix(".draft")
    draft.write_text(text)
    draft.replace(path)
