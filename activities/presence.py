"""Proof that a worker has died, and with it every attempt that it was making.

Silence proves nothing: a stalled process may wake up and finish its write. A lock that the system has released does.
"""

import re
from pathlib import Path
from uuid import uuid4

from filelock import FileLock, Timeout


class Presence:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._name = uuid4().hex
        self._lock = FileLock(folder / f"{self._name}.lock", thread_local=False)
        self._announced = False

    def announce(self) -> str:
        """This worker's name, held from now until its process ends."""
        if not self._announced:
            self._folder.mkdir(parents=True, exist_ok=True)
            self._lock.acquire()
            _HELD.append(self._lock)
            (self._folder / self._name).touch()
            self._announced = True
        return self._name

    def is_dead(self, name: str) -> bool:
        """False also when that cannot be known, as of a worker with another state folder."""
        if not (re.fullmatch("[0-9a-f]{32}", name) and (self._folder / name).exists()):
            return False
        try:
            with FileLock(self._folder / f"{name}.lock", blocking=False):
                return True
        except Timeout:
            return False


_HELD: list[object] = []
"""A lock is released when it is collected, and a tool's thread can outlive the plugin that started it."""
