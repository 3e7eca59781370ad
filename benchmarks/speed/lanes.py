"""A process for each engine, so that none pays for another's imports, threads or garbage."""

import asyncio
import importlib
import multiprocessing
import random
import sys
import time
from multiprocessing.connection import Connection
from pathlib import Path

from .work import Runner, Work


class Lane:
    def __init__(self, module: str, folder: Path, address: str, release: Path | None = None) -> None:
        """With the `release`'s checkout, the lane imports that Jalon."""
        folder.mkdir()
        self._module = module
        self._pipe, theirs = multiprocessing.Pipe()
        self._process = multiprocessing.get_context("spawn").Process(
            target=_main, args=(module, folder, address, release, theirs)
        )
        self._process.start()
        theirs.close()

    def time(self, work: Work, form: str) -> float:
        try:
            self._pipe.send((work, form))
            return self._pipe.recv()
        except (EOFError, OSError):
            raise RuntimeError(f'{self._module} failed in the form "{form}": its error is above') from None

    def close(self) -> None:
        self._pipe.close()
        self._process.join(10)
        self._process.kill()


async def timed(work: Work, run: Runner) -> float:
    """From the first start to the last result. A wrong result is an error."""
    seeds = [random.randrange(2**30) for _ in range(work.runs)]
    began = time.perf_counter()
    results = await asyncio.gather(*map(run, seeds))
    seconds = time.perf_counter() - began
    for seed, result in zip(seeds, results, strict=True):
        if result != work.expected(seed):
            raise RuntimeError(f"from the seed {seed}, {result} is not {work.expected(seed)}")
    return seconds


def _main(module: str, folder: Path, address: str, release: Path | None, pipe: Connection) -> None:
    if release:
        sys.path.insert(0, str(release.parent))
        found = importlib.import_module("jalon.core").__file__
        assert found and Path(found).is_relative_to(release), f"{found} is not the release"
    engine = importlib.import_module(f".{module}", __package__).engine

    async def serve() -> None:
        runners: dict[tuple[Work, str], Runner] = {}
        async with engine(folder, address) as prepare:
            while True:
                try:
                    work, form = await asyncio.to_thread(pipe.recv)
                except EOFError:
                    return
                if (work, form) not in runners:
                    runners[work, form] = prepare(work, form)
                pipe.send(await timed(work, runners[work, form]))

    asyncio.run(serve())
