"""Removing the records from which the file tools undo their writes."""

import json
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock


def records_folder(home: Path) -> Path:
    return home.absolute() / "files"


def remove_records(home: Path, is_done_with: Callable[[str | None, float], bool]) -> int:
    """`is_done_with` is given a record's run, which the first release did not note, and when it was written."""
    if not (folder := records_folder(home)).is_dir():
        return 0
    removed = 0
    for key in {file.stem for file in folder.glob("*.*")}:
        record = folder / f"{key}.json"
        with FileLock(folder / "lock"):
            # The record goes last, so that after a crash it still says whose the rest is.
            files = [file for file in (*map(record.with_suffix, (".former", ".draft")), record) if file.exists()]
            run = json.loads(record.read_bytes()).get("run") if record in files else None
            if files and is_done_with(run, files[-1].stat().st_mtime):
                removed += 1
                for file in files:
                    file.unlink()
    return removed
