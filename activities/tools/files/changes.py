"""Atomic changes to files, recorded so that each can be checked after a crash, and undone."""

import hashlib
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from ....core.base.data import Frozen
from ..context import ToolError
from .workspace import Workspace


class _Record(Frozen):
    path: str
    before: str | None
    after: str | None
    new_folders: int
    run: str | None = None


class Change:
    """One call's change to one file.

    The new content is staged beside the file, then the record is saved, then the staged file is renamed into place.
    So a record whose staged file has gone proves that the change happened, whatever the file holds by now.
    """

    def __init__(self, workspace: Workspace, records: Path, key: str, run: str | None = None) -> None:
        self._run = run
        self._workspace = workspace
        self._key = key
        self._records = records
        self._record = records / f"{key}.json"
        self._former = records / f"{key}.former"

    def make(self, path: str, rewrite: Callable[[bytes | None], bytes]) -> None:
        with self._lock():
            if self.happened():
                return
            place = self._workspace.locate(path)
            before = self._workspace.content(place)
            after = rewrite(before)
            if before is not None and not os.access(place, os.W_OK):  # a rename would not ask
                raise ToolError(f'"{path}" is read-only')
            new_folders = sum(not folder.exists() for folder in place.parents)
            record = _Record(
                path=self._workspace.name(place),
                before=_digest(before),
                after=_digest(after),
                new_folders=new_folders,
                run=self._run,
            )
            self._record.unlink(missing_ok=True)
            try:
                place.parent.mkdir(parents=True, exist_ok=True)
                _save(self._staged(place), after, like=place)
                if before is not None:
                    _save(self._former, before)
                _save(draft := self._record.with_suffix(".draft"), record.model_dump_json().encode())
                draft.replace(self._record)
                self._staged(place).replace(place)
            except OSError:
                self._record.unlink(missing_ok=True)
                self._staged(place).unlink(missing_ok=True)
                raise

    def happened(self) -> bool:
        if (record := self._recorded()) is None:
            return False
        place = self._workspace.locate(record.path)
        if self._staged(place).exists():
            return False
        if record.after != record.before == _digest(self._workspace.content(place)):
            # Either the staged file was swept away before its rename, or the change was made and reversed.
            raise RuntimeError(f'cannot tell whether "{record.path}" was written: it has its former content')
        return True

    def undo(self) -> None:
        with self._lock():
            if (record := self._recorded()) is None:
                raise ToolError(f"the file's former content is not in {self._records}, so it cannot be restored")
            place = self._workspace.locate(record.path)
            now = _digest(self._workspace.content(place))
            if now == record.before:
                return
            if now != record.after:
                raise ToolError(f'"{record.path}" has changed since it was written, so it was left as it is')
            if record.before is None:
                place.unlink()
                with suppress(OSError):  # a folder stays if something else has been put in it
                    for folder in place.parents[: record.new_folders]:
                        folder.rmdir()
            else:
                staged = self._staged(place).with_suffix(".undo")
                _save(staged, self._former.read_bytes(), like=place)
                staged.replace(place)

    def _lock(self) -> FileLock:
        """Keeps two runs that edit one file from losing each other's change."""
        self._records.mkdir(mode=0o700, parents=True, exist_ok=True)
        return FileLock(self._records / "lock")

    def _staged(self, place: Path) -> Path:
        return place.with_name(f".jalon-{self._key[:16]}.new")

    def _recorded(self) -> _Record | None:
        return _Record.model_validate_json(self._record.read_bytes()) if self._record.exists() else None


def _digest(content: bytes | None) -> str | None:
    return None if content is None else hashlib.sha256(content).hexdigest()


def _save(path: Path, content: bytes, like: Path | None = None) -> None:
    path.unlink(missing_ok=True)
    with path.open("xb") as file:
        if like and like.exists():
            with suppress(PermissionError):
                os.chown(path, like.stat().st_uid, like.stat().st_gid)
            shutil.copymode(like, path)
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
