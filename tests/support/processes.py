"""A real server and real `jalon worker` processes, to be killed, stalled and started again."""

import asyncio
import json
import multiprocessing
import os
import signal
import sys
from collections.abc import AsyncGenerator, Awaitable, Callable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from inspect import isawaitable
from pathlib import Path
from typing import Any, TypeVar

from temporalio.client import Client
from temporalio.runtime import Runtime, TelemetryConfig
from temporalio.service import RPCError

from jalon.activities.store.store import Store
from jalon.starter import Jalon
from jalon.starter.cli import main
from jalon.starter.client.connection import pollers
from jalon.starter.server import LocalServer

T = TypeVar("T")

# Imports are most of what starting a worker costs, so each is forked from a process that has done those and no more.
_FORKS = multiprocessing.get_context("forkserver")
_PRELOADED = [__name__, "jalon.starter.cli.connection", "jalon.worker.process"]
_FORKS.set_forkserver_preload(_PRELOADED)


def preload(*modules: str) -> None:
    """Spares each worker these imports too, unless this process has already started one."""
    _FORKS.set_forkserver_preload([*_PRELOADED, *modules])


async def eventually(look: Callable[[], T | Awaitable[T | None] | None], every: float = 0.05) -> T:
    """The first true thing that `look` gives."""
    while True:
        found: Any = look()
        if found := await found if isawaitable(found) else found:
            return found
        await asyncio.sleep(every)


class Worker:
    """A process that runs `jalon worker` in a folder."""

    def __init__(self, folder: Path, env: Mapping[str, str], log: Path) -> None:
        self._process = _FORKS.Process(target=_work, args=(folder, env, log))
        self._process.start()
        assert self._process.pid
        self.pid = self._process.pid
        self.log = log

    @property
    def exit_code(self) -> int | None:
        return self._process.exitcode

    @property
    def alive(self) -> bool:
        return self.exit_code is None

    def send(self, order: signal.Signals) -> None:
        if self.alive:
            os.kill(self.pid, order)

    def crash(self) -> None:
        """Returns when the process is gone."""
        self.send(signal.SIGKILL)
        self._process.join()

    def stall(self) -> None:
        self.send(signal.SIGSTOP)

    def wake(self) -> None:
        self.send(signal.SIGCONT)


def _work(folder: Path, env: Mapping[str, str], log: Path) -> None:
    with log.open("wb") as output:
        for stream in (1, 2):
            os.dup2(output.fileno(), stream)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(env)
    sys.argv = ["jalon", "worker"]
    main()


class Cluster:
    """One project on a server of its own. `jalon` is a client that outlives every fault."""

    def __init__(self, folder: Path, server: LocalServer, jalon: Jalon, store: Store, env: Mapping[str, str]) -> None:
        self.jalon = jalon
        self.store = store
        self.workers: dict[int, Worker] = {}
        """By pid, the dead too."""
        self._folder = folder
        self._server = server
        self._env = env

    @property
    def address(self) -> str:
        return self._env["TEMPORAL_ADDRESS"]

    def spawn_worker(self, **env: str) -> Worker:
        worker = Worker(self._folder, {**self._env, **env}, self._folder / f"worker-{len(self.workers)}.log")
        self.workers[worker.pid] = worker
        return worker

    async def start_worker(self) -> Worker:
        """Returns when it asks for work."""
        worker = self.spawn_worker()

        async def polling() -> bool:
            if not worker.alive:
                raise RuntimeError(f"the worker did not start:\n{worker.log.read_text()}")
            return worker.pid in await self._pollers()

        await eventually(polling, 0.2)
        return worker

    def crash_workers(self) -> None:
        for worker in self.workers.values():
            worker.crash()

    async def crash_server(self) -> None:
        info = self._server.status()
        assert info, "the server is not running"
        os.kill(info.pid, signal.SIGKILL)
        await eventually(lambda: not self._server.status())

    async def restart_server(self) -> None:
        info, _ = await asyncio.to_thread(self._server.ensure)
        assert info.address == self.address, "another program has taken the server's port"

    async def _pollers(self) -> set[int]:
        with suppress(RPCError):
            asking = await pollers(self.jalon.client, self.jalon.task_queue)
            return {int(poller.identity.partition("@")[0]) for poller in asking}
        return set()


@asynccontextmanager
async def running(
    folder: Path, env: Mapping[str, str] | None = None, *, store: str = "", tuned: bool = True, **settings: Any
) -> AsyncGenerator[Cluster]:
    """`settings` go in the project's `jalon.yaml`, and `env` to its workers. Their logs stay in `folder`."""
    home = folder / ".jalon"
    server, opened = LocalServer(home, usual_ports=False, tuned=tuned), Store(store, home)
    async with AsyncExitStack() as stack:
        stack.callback(server.stop)
        stack.callback(opened.close)
        info, _ = await asyncio.to_thread(server.ensure)
        (folder / "jalon.yaml").write_text(json.dumps(settings))
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("TEMPORAL_", "JALON_"))}
        own = {"TEMPORAL_ADDRESS": info.address, "TEMPORAL_CONFIG_FILE": os.devnull, "JALON_STORE": store}
        quiet = Runtime(telemetry=TelemetryConfig(logging=None))  # or it warns of every retry while the server is down
        jalon = Jalon(await Client.connect(info.address, runtime=quiet), store=opened)
        cluster = Cluster(folder, server, jalon, opened, {**inherited, **own, **(env or {})})
        stack.callback(cluster.crash_workers)
        yield cluster
