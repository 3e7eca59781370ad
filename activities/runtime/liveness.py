"""Proof that a worker has died, and with it every attempt that it was making.

Silence proves nothing: a stalled process may wake up and finish its write. A lock that the system has released does.
"""

import fcntl
import os
import re
import time
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

_KEPT_SECONDS = 7 * 86_400
"""From when a worker is first found dead. Once its file is gone, a write that it left open goes to a person."""


class WorkerLiveness:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._name: str | None = None

    def announce(self) -> str:
        """This worker's name, held from now until its process ends."""
        if not self._name:
            name = uuid4().hex
            self._folder.mkdir(parents=True, exist_ok=True)
            self._sweep()
            # It is never closed: a tool's thread can outlive the plugin that started it.
            fcntl.flock(os.open(self._folder / name, os.O_CREAT | os.O_WRONLY, 0o644), fcntl.LOCK_EX)
            self._name = name
        return self._name

    def is_dead(self, name: str) -> bool:
        """False also when that cannot be known, as of a worker with another state folder."""
        if not re.fullmatch("[0-9a-f]{32}", name):
            return False
        try:
            with (self._folder / name).open("rb") as lock:
                # Shared, so that two workers who look at once do not take each other for the owner.
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError:
            return False
        return True

    def _sweep(self) -> None:
        """An empty file dates from its worker's start, which says nothing of when it died. So it is marked first."""
        for file in self._folder.iterdir():
            with suppress(OSError):  # another worker may be sweeping too
                status = file.stat()
                if not status.st_size and self.is_dead(file.name):
                    file.write_text("dead\n")
                elif time.time() - status.st_mtime > _KEPT_SECONDS and self.is_dead(file.name):
                    file.unlink()
