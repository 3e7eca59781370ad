"""One request of a person who has signed in: all that a page is given."""

from dataclasses import dataclass
from typing import Any

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from ...activities.store.store import Store
from ...core.journal.batches import Listing
from ...core.reports.gates import GateReport
from ...core.reports.report import Report
from ..client.handle import RunHandle
from ..client.jalon import Jalon
from ..client.listings import recorded_listing
from .people import Person
from .rendering import address, render


@dataclass(frozen=True)
class Visit:
    request: Request
    person: Person
    jalon: Jalon
    store: Store
    can_sign_out: bool

    @property
    def run(self) -> RunHandle:
        """The run that the address names."""
        run = self.jalon.get(self.request.path_params["run"])
        run.patience = 0  # the page that follows keeps looking
        return run

    @property
    def sender(self) -> dict[str, Any]:
        """The arguments by which a decision says, and with `approvers` proves, whose it is."""
        person, vouching = self.person, self.jalon.signer
        signer = person.signer or (vouching and vouching.vouching_for(person.name, person.groups))
        return {"by": person.name, "signer": signer}

    @property
    def gate_id(self) -> str:
        return self.request.path_params["gate"]

    async def at_gate(self) -> tuple[Report, GateReport | None]:
        """The run's report, and the gate that the address names if that is still open."""
        report = await self.run.report()
        return report, next((gate for gate in report.gates if gate.id == self.gate_id), None)

    async def listing(self, report: Report) -> Listing:
        """The report may know better how the run stands: its journal does not say that it was terminated."""
        found = await recorded_listing(self.store, report.id) or Listing(id=report.id, status="", started_at="")
        return found.model_copy(update={"status": report.status})

    def asked(self, name: str) -> str:
        return self.request.query_params.get(name, "").strip()

    def number(self, name: str, default: int = 0) -> int:
        text = self.asked(name)
        return int(text) if text.isdecimal() and len(text) < 10 else default

    async def form(self) -> dict[str, str]:
        async with self.request.form(max_files=0) as form:
            return {name: str(value).replace("\r\n", "\n") for name, value in form.items()}

    def page(self, template: str, status: int = 200, /, **context: Any) -> Response:
        return render(self.request, template, status, person=self.person, can_sign_out=self.can_sign_out, **context)

    def problem(self, status: int, title: str, advice: str) -> Response:
        return self.page("problem.html", status, title=title, advice=advice)

    def back_to_gate(self, **query: object) -> Response:
        run = self.request.path_params["run"]
        return RedirectResponse(address(self.request, "runs", run, "gates", self.gate_id, **query), 303)
