"""The client's side of a panel: asking it, seeing whom it would ask, and reading what it has stored."""

import asyncio
from typing import TYPE_CHECKING, Unpack
from uuid import uuid4

from pydantic import ValidationError

from ...core.base.data import JsonObject
from ...core.base.errors import JalonError, faults_of
from ...core.contracts.specialists import AskRequest
from ...core.reports.report import Report
from ...core.specialists.answers import Answer
from ...core.specialists.findings import askable
from ...core.specialists.refreshing import proof_of
from ...core.specialists.stored import StoredFindings
from .routing import RouteOptions

if TYPE_CHECKING:
    from ...activities.store.store import Store
    from ...worker.configuration import Project


class AskOptions(RouteOptions, total=False):
    refresh: bool
    admin_key: str | None
    context: JsonObject
    id: str | None


async def ask_request(
    question: str, *, select_only: bool = False, **options: Unpack[AskOptions]
) -> tuple[AskRequest, str]:
    """The input of a question's run, and its id."""
    run, key = options.pop("id", None) or f"ask-{uuid4().hex[:10]}", options.pop("admin_key", None)
    given = {
        "question": askable(question),
        "select_only": select_only,
        "options": {"model": options.pop("model", None)},
        "proof": await asyncio.to_thread(proof_of, key, run) if key and options.get("refresh") else None,
    }
    try:
        request = AskRequest.model_validate(given | options)
    except ValidationError as error:
        raise JalonError(f"cannot ask: {faults_of(error)}") from None
    return request, run


def answer_in(report: Report) -> Answer:
    if report.kind != "ask":
        raise JalonError(f"the id {report.id} is that of a {report.kind}, not of a question: choose another")
    if report.status != "completed":
        raise JalonError(f"the question ended as {report.status}: {report.reason}")
    if "$stored" in report.result:
        raise JalonError(f"the answer of {report.id} is too large for Temporal: give the client the workers' `store`")
    return Answer.model_validate(report.result)


async def holdings(store: "Store | None", project: "Project | None") -> list[StoredFindings]:
    """Only the project's code can tell that stored findings are outdated."""
    from ...activities.specialists.panel import Panel

    if store is None:
        raise JalonError("findings are kept in the store: give the client the workers' `store`")
    panel = project.panel if project else Panel()
    return await panel.holdings(store.findings if store.exists() else None)
