"""What a run under a policy keeps track of: the origins of its values, and the calls that no longer count."""

from collections.abc import Mapping, Sequence

from ..plans.compiled import Node
from ..runs import events as e
from ..runs.steps import StepRecord
from .origins import OriginTracker, Untrusted
from .totals import Uncounted, uncounted

_EARLIER_WRITES = ("the writes of an earlier attempt",)


class PolicyState:
    def __init__(self, setup: e.Setup, given: Untrusted) -> None:
        self.origins = OriginTracker(given, setup.tools, hides=setup.hide_untrusted)
        self.uncounted: list[Uncounted] = []
        self._setup = setup
        self._ruled: dict[str, tuple[StepRecord, int]] = {}
        """The unfinished steps that rules judge, each with its round."""

    def apply(self, event: e.RunEvent, steps: Mapping[str, StepRecord], nodes: Sequence[Node], round: int) -> None:
        """Once the run's own state has taken the event."""
        match event:
            case e.PlanRevised() | e.TurnTaken():
                self.uncounted += self.abandoned()
                ahead = [node for node in nodes if not steps[node.id].outcome]
                self.origins.follow(event.origin if isinstance(event, e.PlanRevised) else "turn", ahead)
                self._ruled = {node.id: (steps[node.id], round) for node in ahead if self._is_ruled(node)}
            case e.CarriedOver():
                assert event.origins, "they are carried over whenever the retry traces any"
                ahead = [node for node in nodes if not steps[node.id].outcome]
                self.origins.restore(event.origins, (each.node for each in steps.values() if each.outcome), ahead)
                self._ruled = {node.id: (steps[node.id], round) for node in ahead if self._is_ruled(node)}
                if {write.key for write in event.writes} - {key for step in event.steps for key in step.writes}:
                    self.origins.read(_EARLIER_WRITES)
            case e.StepFinished():
                self.origins.finish(steps[event.step].node, event.outcome)
                if event.item is None and event.step in self._ruled:
                    self.uncounted += filter(None, [uncounted(*self._ruled.pop(event.step))])
            case e.Told():
                self.origins.hear(event.origins)
            case e.ThreadJoined():
                (self.origins.read if self._setup.hide_untrusted else self.origins.hear)(event.origins)
            case e.Inherited():
                self.origins.read(_EARLIER_WRITES)
            case e.SetBack(cause="failed_step"):
                self.origins.failed()
            case e.SetBack(cause="failed_verdict"):
                self.origins.criticised()
            case _:
                pass

    def abandoned(self) -> list[Uncounted]:
        """Of the steps that a run leaves unfinished if it ends now."""
        return [each for record, round in self._ruled.values() if record.calls and (each := uncounted(record, round))]

    def _is_ruled(self, node: Node) -> bool:
        return (tool := self._setup.tools.get(node.tool or "")) is not None and tool.ruled
