"""The course of one question: its events, the state that they fold into, and what a person is shown of it."""

from typing import Literal, TypeAlias, assert_never

from ..base.data import Frozen, JsonObject
from ..base.values import Value
from ..runs.events import BaseEvent
from .calls import SpecialistCall
from .claims import Synthesis
from .refreshing import RefreshReport
from .selection import RouterName, Selection

Stage: TypeAlias = Literal["selecting", "gathering", "synthesising", "anomaly found", "answered"]
SpecialistState: TypeAlias = Literal["queued", "working", "done", "unreachable", "skipped"]


class AskSettings(Frozen):
    """What was asked for, and what the configuration said at the time."""

    question: str = ""
    screen: str | None = None
    agents: tuple[str, ...] = ()
    max_agents: int = 3
    router: RouterName = "lexical"
    select_only: bool = False
    has_model: bool = False
    demo: bool = False
    refresh: RefreshReport | None = None
    """Set if one was asked for, with the reason if it is refused."""


class Convened(BaseEvent):
    type: Literal["convened"] = "convened"
    terms: AskSettings


class Selected(BaseEvent):
    type: Literal["selected"] = "selected"
    selection: Selection


class SpecialistAsked(BaseEvent):
    type: Literal["specialist_asked"] = "specialist_asked"
    agent: str


class SpecialistHeard(BaseEvent):
    type: Literal["specialist_heard"] = "specialist_heard"
    hearing: SpecialistCall
    harvest: Value | None = None


class RefreshSettled(BaseEvent):
    type: Literal["refresh_settled"] = "refresh_settled"
    refresh: RefreshReport


class Synthesized(BaseEvent):
    type: Literal["synthesized"] = "synthesized"
    synthesis: Synthesis


AskEvent: TypeAlias = Convened | Selected | SpecialistAsked | SpecialistHeard | RefreshSettled | Synthesized


class SpecialistReport(Frozen):
    state: SpecialistState
    detail: str = ""
    seconds: float | None = None


class PanelReport(Frozen):
    stage: Stage | None = None
    """None once the run has ended with no answer."""
    specialists: dict[str, SpecialistReport] = {}
    banners: tuple[str, ...] = ()
    refresh: RefreshReport | None = None

    @property
    def answered(self) -> bool:
        return self.stage in ("answered", "anomaly found")


class AskState(Frozen):
    terms: AskSettings = AskSettings()
    selection: Selection | None = None
    asked: tuple[str, ...] = ()
    hearings: dict[str, SpecialistCall] = {}
    harvests: dict[str, Value] = {}
    refresh: RefreshReport | None = None
    synthesis: Synthesis | None = None

    def after(self, event: AskEvent) -> "AskState":
        match event:
            case Convened():
                return self.model_copy(update={"terms": event.terms})
            case Selected():
                return self.model_copy(update={"selection": event.selection})
            case SpecialistAsked():
                return self.model_copy(update={"asked": (*self.asked, event.agent)})
            case SpecialistHeard(hearing=hearing):
                harvests = self.harvests | ({hearing.agent: event.harvest} if event.harvest else {})
                hearings = self.hearings | {hearing.agent: hearing}
                return self.model_copy(update={"hearings": hearings, "harvests": harvests})
            case RefreshSettled():
                return self.model_copy(update={"refresh": event.refresh})
            case Synthesized():
                return self.model_copy(update={"synthesis": event.synthesis})
            case _:
                assert_never(event)

    def next_action(self) -> Literal["select", "call", "refresh", "synthesize", "compose"]:
        if not self.selection:
            return "select"
        if self.unheard:
            return "call"
        if self.terms.refresh and not self.refresh:
            return "refresh"
        return "synthesize" if self.has_findings and not self.synthesis else "compose"

    @property
    def selected(self) -> tuple[str, ...]:
        return self.selection.selected if self.selection and not self.terms.select_only else ()

    @property
    def unheard(self) -> list[str]:
        return [name for name in self.selected if name not in self.hearings]

    @property
    def everyone(self) -> list[SpecialistCall]:
        """Those heard so far and those who will not be, in the order of the selection."""
        names = [each.name for each in self.selection.candidates] if self.selection else []
        unheard = self.unheard
        return [self.hearings.get(n) or SpecialistCall(agent=n, outcome="not_asked") for n in names if n not in unheard]

    @property
    def has_findings(self) -> bool:
        return any(hearing.findings for hearing in self.hearings.values())

    @property
    def shortfalls(self) -> list[str]:
        """The ways in which the answer is less than it could have been."""
        missing = "; ".join(f"{each.agent} {each.in_words()}" for each in self.everyone if each.missing)
        synthesis = self.synthesis or Synthesis()
        said = [
            self.selection and self.selection.notice,
            missing and f"Partial data: {missing}",
            synthesis.reason and f"Not synthesised: {synthesis.reason}",
            synthesis.unread and f"Partial synthesis: {synthesis.unread} findings did not fit in the model's prompt",
        ]
        return [each for each in said if isinstance(each, str) and each]

    @property
    def banners(self) -> tuple[str, ...]:
        demo = ["DEMO: this configuration serves demonstration data"] * self.terms.demo
        stale = ", ".join(each.agent for each in self.everyone if each.stale)
        refused = self.refresh and self.refresh.refused
        others = [stale and f"Stale findings: {stale}", refused and f"Refresh refused: {refused}"]
        return (*demo, *self.shortfalls, *filter(None, others))

    def report(self, answered: bool = False, ended: bool = False) -> PanelReport:
        waiting = {name: "working" if name in self.asked else "queued" for name in self.selected}
        states: dict[str, JsonObject] = {name: {"state": "skipped" if ended else now} for name, now in waiting.items()}
        for each in self.everyone:
            state = "skipped" if each.outcome == "not_asked" else "unreachable" if each.missing else "done"
            states[each.agent] = {"state": state, "detail": each.in_words(), "seconds": each.seconds}
        stage = self._stage(answered) if answered or not ended else None
        specialists = {name: SpecialistReport(**fields) for name, fields in states.items()}
        return PanelReport(stage=stage, specialists=specialists, banners=self.banners, refresh=self.refresh)

    def _stage(self, answered: bool) -> Stage:
        if answered:
            return "anomaly found" if any(each.anomalies for each in self.hearings.values()) else "answered"
        if not self.selection:
            return "selecting"
        return "synthesising" if self.terms.has_model and self.has_findings and not self.unheard else "gathering"
