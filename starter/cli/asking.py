"""`jalon ask`: starts a question, follows it, and prints its answer."""

from pathlib import Path
from typing import Unpack

from ...core.panels.findings import askable
from ...core.runs.report import Report
from ...worker.configuration import load_project
from ...worker.plugin import JalonPlugin
from ..panels import AskOptions, answer_in, start_question
from .following import Manner, follow


async def ask_panel(config: Path | None, question: str, as_json: bool, **options: Unpack[AskOptions]) -> int:
    project, question = load_project(config), askable(question)

    async def vet(plugin: JalonPlugin) -> None:
        plugin.site.panel.expect(options.get("agents", ()))

    manner = Manner(as_json=as_json, json_of=_answer_if_any)
    return await follow(project, lambda jalon: start_question(jalon, question, **options), manner, vet=vet)


def _answer_if_any(report: Report) -> object:
    return answer_in(report) if report.status == "completed" else report
