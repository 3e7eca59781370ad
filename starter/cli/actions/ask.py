"""`jalon ask`: starts a question, follows it, and prints its answer."""

from pathlib import Path
from typing import Unpack

from ....core.reports.report import Report
from ....core.specialists.findings import askable
from ....worker.configuration import load_project
from ....worker.plugin import JalonPlugin
from ...client.specialists import AskOptions, answer_in
from ..follow.follow import FollowOptions, follow


async def ask_panel(config: Path | None, question: str, as_json: bool, **options: Unpack[AskOptions]) -> int:
    project, question = load_project(config), askable(question)

    async def vet(plugin: JalonPlugin) -> None:
        plugin.resources.panel.expect(options.get("agents", ()))

    flags = FollowOptions(as_json=as_json, json_of=_answer_if_any)
    return await follow(project, lambda jalon: jalon.start_ask(question, **options), flags, vet=vet)


def _answer_if_any(report: Report) -> object:
    return answer_in(report) if report.status == "completed" else report
