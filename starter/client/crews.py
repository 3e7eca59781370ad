"""Starting a crew from a file, a text, data or a `Crew`."""

import logging
from pathlib import Path

from ...core.base.data import JsonObject
from ...core.crews.crew import Crew
from ...core.crews.reading import read_crew
from ...core.documents import Document, read_document
from ...worker.configuration import read_text
from .sending import names_a_file

_logger = logging.getLogger("jalon")


def crew_document(crew: JsonObject | Path | str) -> Document:
    if isinstance(crew, Path) or (isinstance(crew, str) and names_a_file(crew)):
        return read_document(read_text(Path(crew)), str(crew))
    return read_document(crew) if isinstance(crew, str) else Document(crew)


def crew_to_send(crew: Crew | JsonObject | Path | str, inputs: JsonObject) -> Crew:
    """Raises Invalid for all but its tools, which only a worker knows."""
    if isinstance(crew, Crew):
        return read_crew(Document(crew.model_dump(mode="json", exclude_defaults=True))).valid()
    reading = read_crew(crew_document(crew), inputs)
    for warning in reading.warnings:
        _logger.warning("%s", warning)
    return reading.valid()
