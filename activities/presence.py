"""Proof that a worker has died, and with it every attempt that it was making.

Silence proves nothing: a stalled process may wake up and finish its write. A lock that the system has released does.
"""

import fcntl
import os
import re
from pathlib import Path
from uuid import uuid4


class Presence:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._name: str | None = None

    def announce(self) -> str:
        """This worker's name, held from now until its process ends."""
        if not self._name:
            name = uuid4().hex
            self._folder.mkdir(parents=True, exist_ok=True)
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
