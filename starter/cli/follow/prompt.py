"""A gate as a prompt: asks a person until the run accepts their decision."""

from collections.abc import Awaitable, Callable
from typing import TypeAlias

from ....core.approvals.decisions import Receipt
from ....core.approvals.gates import GateKind
from ....core.base.errors import JalonError
from ....core.reports.gates import GateReport
from ....core.reports.report import Report
from ..actions.edit import edited_plan
from ..arguments import read_data, read_skips, sender
from ..output import complain, say, tell
from ..terminal import read_line
from ..views.text import Part, line, quotation
from .feed import Preempted, ReportFeed, unless

Choice: TypeAlias = Callable[[], Awaitable[Receipt | None]]
"""Asks for what the decision needs and sends it. None goes back to the menu."""

_SYNONYMS = {"y": "approve", "yes": "approve", "n": "reject", "no": "reject"}


class DecisionPostponed(Exception):
    """The person chose to decide later."""


class Prompt:
    """Every question is dropped as soon as `moot` holds of the run: someone answered elsewhere, say."""

    def __init__(self, feed: ReportFeed, moot: Callable[[Report], object]) -> None:
        self._feed, self._moot = feed, moot
        self.run = feed.run

    async def choose(self, choices: dict[str, Choice]) -> Receipt | None:
        """The decision that the run took, or None if the question became moot. Raises `DecisionPostponed`."""
        try:
            while True:
                try:
                    receipt = await choices[await self._pick(list(choices))]()
                except JalonError as error:
                    complain(error)
                    continue
                if receipt and receipt.status != "refused":
                    return receipt
                if receipt:
                    tell([line(("Refused:", "bold red")), *quotation(receipt.reason or "")])
        except Preempted:
            return None
        except EOFError:
            raise DecisionPostponed from None

    async def ask(self, question: str, hint: str = "") -> str:
        return await self._read(question, hint and (f" ({hint})", "dim"))

    async def _pick(self, names: list[str]) -> str:
        names = [*names, "quit"]
        menu = [part for name in names for part in ((f"[{name[0]}]", "bold cyan"), f"{name[1:]}  ")]
        while True:
            typed = (await self._read(line(*menu)[:-2])).lower()
            typed = _SYNONYMS[typed] if "approve" in names and typed in _SYNONYMS else typed
            picked = next((name for name in names if typed in (name, name[0])), None)
            if picked == "quit":
                raise DecisionPostponed
            if picked:
                return picked
            say(
                (f"Type {', '.join(name[0] for name in names[:-1])} or q, then Enter. q leaves the run waiting.", "dim")
            )

    async def _read(self, *question: Part) -> str:
        return await unless(self._feed.until(self._moot), read_line(line(*question, (" › ", "bold yellow"))))


class GatePrompt(Prompt):
    def __init__(self, feed: ReportFeed, gate: GateReport) -> None:
        super().__init__(feed, lambda report: not waits_at(report, gate))
        self._gate = gate
        self._draft: str | None = None

    async def decide(self) -> Receipt | None:
        skip: dict[str, Choice] = {"skip some": self._skip} if len(self._gate.calls) > 1 else {}
        menus: dict[GateKind, dict[str, Choice]] = {
            "plan": {"approve": self._approve, **skip, "reject": self._reject, "edit": self._edit},
            "confirm": {"approve": self._approve, **skip, "reject": self._reject},
            "review": {"approve": self._approve, "reject": self._reject},
            "question": {"answer": self._answer, "reject": self._reject},
            "unknown_write": {"done": self._done, "not done": self._not_done},
        }
        return await self.choose(menus[self._gate.kind])

    async def _approve(self) -> Receipt:
        return await self.run.approve(self._gate.id, by=sender())

    async def _skip(self) -> Receipt | None:
        names = await self.ask("Calls to skip", f"such as {self._gate.calls[-1].id}, with commas between")
        return await self.run.approve(self._gate.id, skip=read_skips([names]), by=sender()) if names else None

    async def _reject(self) -> Receipt:
        hint = "with feedback a model plans again; with none the run ends" if self._gate.kind == "plan" else "optional"
        return await self.run.reject(self._gate.id, feedback=await self.ask("Feedback", hint) or None, by=sender())

    async def _edit(self) -> Receipt | None:
        if (draft := await edited_plan(self._gate, self._draft)) is None:
            say("The plan is unchanged.")
            return None
        self._draft = draft  # if it is refused, the next edit goes on from it
        return await self.run.edit(self._gate.id, draft, by=sender())

    async def _answer(self) -> Receipt | None:
        text = await self.ask("Your answer")
        return await self.run.answer(self._gate.id, text, by=sender()) if text else None

    async def _done(self) -> Receipt:
        text = await self.ask("What it returned", "JSON, or nothing")
        return await self.run.resolve(self._gate.id, "done", read_data("the output", text or "null"), by=sender())

    async def _not_done(self) -> Receipt:
        return await self.run.resolve(self._gate.id, "not-done", by=sender())


class PausePrompt(Prompt):
    def __init__(self, feed: ReportFeed) -> None:
        super().__init__(feed, lambda report: report.status != "paused")

    async def decide(self) -> Receipt | None:
        return await self.choose({"resume": self._resume})

    async def _resume(self) -> Receipt:
        guidance = await self.ask("Guidance", "a model plans the rest again; nothing just resumes")
        return await self.run.resume(guidance or None, by=sender())


def waits_at(report: Report, gate: GateReport) -> bool:
    """A run that is paused or ending may still list the gate."""
    return report.status == "waiting" and any(each.id == gate.id for each in report.gates)
