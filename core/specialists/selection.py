"""Whom a question is put to, and why."""

from collections.abc import Sequence
from typing import Literal, TypeAlias

from ..base.data import Frozen
from ..base.errors import JalonError, did_you_mean

RouterName: TypeAlias = Literal["lexical", "embeddings", "model"]


class Candidate(Frozen):
    name: str
    score: float
    reasons: tuple[str, ...] = ()
    taken: bool = False


class Selection(Frozen):
    question: str
    selected: tuple[str, ...] = ()
    candidates: tuple[Candidate, ...] = ()
    """Every specialist, best first."""
    router: RouterName | Literal["forced"] = "lexical"
    notice: str | None = None
    """Why the router that was set did not make the choice."""

    def forced(self, names: Sequence[str]) -> "Selection":
        """The caller's own choice, whatever its size."""
        return self._taking(names, len(names), "named by the caller").model_copy(update={"router": "forced"})

    def picked(self, names: Sequence[str], max_agents: int) -> "Selection":
        """A model's choice, under Jalon's cap."""
        return self._taking(names, max_agents, "named by the model").model_copy(update={"router": "model"})

    def without_model(self, error: str) -> "Selection":
        return self.model_copy(update={"notice": f"Selected without the router's model: {error}"})

    def _taking(self, names: Sequence[str], cap: int, reason: str) -> "Selection":
        others = {each.name: each.model_copy(update={"taken": False}) for each in self.candidates}
        named = [others.pop(name) for name in names if name in others]
        ranked = [
            each.model_copy(update={"taken": rank < cap, "reasons": (reason, *each.reasons)})
            for rank, each in enumerate(named)
        ]
        selected = tuple(each.name for each in ranked if each.taken)
        return self.model_copy(update={"selected": selected, "candidates": (*ranked, *others.values())})


def known_specialist(name: str, names: Sequence[str]) -> None:
    if name not in names:
        raise JalonError(f'unknown specialist "{name}"{did_you_mean(name, names)}: choose from {", ".join(names)}')
