"""Starting a crew from a file, a text, data or a `Crew`."""

import logging
import os
from pathlib import Path

from ...core.base.data import JsonObject
from ...core.base.errors import JalonError
from ...core.crews.crew import Crew
from ...core.crews.crewai import HALVES, is_half, joined
from ...core.crews.reading import read_crew
from ...core.documents import Document, read_document
from ...worker.configuration import read_text
from .sending import names_a_file

_logger = logging.getLogger("jalon")


def crew_document(crew: JsonObject | Path | str) -> Document:
    if isinstance(crew, Path) or (isinstance(crew, str) and (names_a_file(crew) or os.path.isdir(crew))):  # noqa: PTH112 (a long text is no error)
        return _read(Path(crew))
    return read_document(crew) if isinstance(crew, str) else Document(crew)


def _read(path: Path) -> Document:
    """A crew file, or CrewAI's pair of files by the name of either or of their folder."""
    if path.is_dir():
        path = _half(path, "agents") or _half(path / "config", "agents") or path
    document = read_document(read_text(path), str(path))
    if path.stem not in HALVES or not is_half(document.data):
        return document
    (other,) = set(HALVES) - {path.stem}
    if not (file := _half(path.parent, other)):
        raise JalonError(
            f"{path} is half of a crew: put {other}.yaml beside it, or write one file with `agents:` and `tasks:`"
        )
    return joined({path.stem: document, other: read_document(read_text(file), str(file))}, str(path))


def _half(folder: Path, name: str) -> Path | None:
    return next(filter(Path.is_file, (folder / f"{name}.yaml", folder / f"{name}.yml")), None)


def crew_to_send(crew: Crew | JsonObject | Path | str, inputs: JsonObject) -> Crew:
    """Raises Invalid for all but its tools, which only a worker knows."""
    if isinstance(crew, Crew):
        return read_crew(Document(crew.model_dump(mode="json", exclude_defaults=True))).valid()
    reading = read_crew(crew_document(crew), inputs)
    for warning in reading.warnings:
        _logger.warning("%s", warning)
    return reading.valid()
