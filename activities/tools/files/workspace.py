"""The folder that the file tools are confined to."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from ....core.base.limits import MAX_OUTPUT_BYTES, MB
from ..context import ToolError


class Workspace:
    def __init__(self, root: Path, private: Sequence[Path]) -> None:
        self.root = root.resolve()
        self._private = [path.resolve() for path in private]

    def locate(self, path: str) -> Path:
        """Where `path` leads once its links are followed, provided that a tool may go there."""
        try:
            place = (self.root / path).resolve()
        except (OSError, ValueError, RuntimeError) as error:  # RuntimeError: a loop of links
            raise ToolError(f"{path[:200]!r} is not a usable path") from error
        if not place.is_relative_to(self.root):
            raise ToolError(f'"{path}" is outside the workspace; give a path inside it')
        if any(self._is_private(part) for part in (place, *place.parents) if part.is_relative_to(self.root)):
            raise ToolError(f'"{path}" is part of Jalon\'s own state, which no tool may reach')
        return place

    def name(self, place: Path) -> str:
        """The path by which a tool knows `place`."""
        return os.fsencode(place.relative_to(self.root).as_posix()).decode(errors="replace")

    def content(self, place: Path) -> bytes | None:
        """A file's bytes, or None if nothing is there."""
        if not place.exists():
            return None
        if not place.is_file():  # reading a pipe would never end
            raise ToolError(f'"{self.name(place)}" is {"a folder" if place.is_dir() else "not a regular file"}')
        if place.stat().st_size > MAX_OUTPUT_BYTES:
            raise ToolError(f'"{self.name(place)}" is over the limit of {MAX_OUTPUT_BYTES // MB} MB')
        return place.read_bytes()

    def entries(self, folder: Path) -> Iterator[Path]:
        """What a tool may see of a folder."""
        for entry in sorted(folder.iterdir()):
            try:
                self.locate(str(entry))
            except ToolError:
                continue
            yield entry

    def files(self, place: Path) -> Iterator[Path]:
        """The files at or under `place`, without going into hidden or linked folders."""
        if place.is_file():
            yield place
        elif place.is_dir() and os.access(place, os.R_OK | os.X_OK):
            for entry in self.entries(place):
                if not (entry.is_dir() and (entry.is_symlink() or entry.name.startswith("."))):
                    yield from self.files(entry)

    def _is_private(self, place: Path) -> bool:
        # Names are not enough: a file system may ignore case, and a file may have two names.
        return any(
            place == private or (os.path.lexists(place) and private.exists() and place.samefile(private))
            for private in self._private
        )
