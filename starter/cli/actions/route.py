"""`jalon route`: selects in this process, with the project's own router, and needs no server."""

from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

from ....core.base.errors import JalonError
from ....core.specialists.findings import askable
from ....worker.configuration import load_project, read_text
from ...client.routing import RouteOptions, route_here
from ..output import show, show_json, stdout_reserved
from ..views.specialists import selection_view


def questions_in(question: str | None, file: Path | None) -> list[str]:
    if (question is None) == (file is None):
        raise JalonError('give either a question, as in `jalon route "What is running low?"`, or --file FILE')
    if file is None:
        return [askable(question or "")]
    questions: list[str] = []
    for number, text in enumerate(read_text(file).replace("\r", "\n").split("\n"), 1):
        try:
            questions += [askable(text)] if text.strip() else []
        except JalonError as error:
            raise JalonError(f"{file}:{number}: {error}") from None
    if not questions:
        raise JalonError(f"{file}: the file is empty; write a question on each line")
    return questions


async def show_routes(
    config: Path | None, questions: Sequence[str], as_json: bool, **options: Unpack[RouteOptions]
) -> None:
    project = load_project(config)
    with stdout_reserved():
        project.panel.expect()
    for question in questions:
        selection = await route_here(project, question, **options)
        if as_json:
            show_json(selection, indent=None)
        else:
            show(selection_view(selection))
