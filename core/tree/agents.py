"""The agents of a tree of runs, as they were when its root started, and what each may hand on."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from ..base.data import Frozen, clip
from ..base.errors import JalonError, did_you_mean
from ..base.paths import listed, shortened
from ..base.tools import ToolSpec
from ..base.words import words
from ..config.settings import TIERS, Agent, Tier
from .tools import ASK_AGENT, BROADCAST, DELEGATE_WORK, SPAWN_AGENT, SPAWNED_ITERATIONS

_STEM = 5
"""Letters, so that "reviewer" meets "reviews"."""


def grants(tools: Mapping[str, ToolSpec], *specs: ToolSpec) -> bool:
    """Any of these built-in tools, and not a user's own of the same name."""
    return any(spec.name in tools and tools[spec.name].in_workflow for spec in specs)


def has_peers(tools: Mapping[str, ToolSpec]) -> bool:
    return grants(tools, DELEGATE_WORK, ASK_AGENT, BROADCAST)


class Member(Frozen):
    name: str
    agent: Agent
    tools: dict[str, ToolSpec]
    models: dict[str, str]
    intents: tuple[str, ...] = ()
    """Those for which a user's handler answers."""

    @property
    def begets(self) -> bool:
        """It may start runs of its own."""
        return grants(self.tools, DELEGATE_WORK, SPAWN_AGENT)

    @property
    def summary(self) -> str:
        about = ": ".join(filter(None, (self.agent.role, self.agent.goal)))
        return clip(" ".join(f"{self.name} ({about})".removesuffix(" ()").split()), 300)

    def under(self, tier: Tier) -> "Member":
        """As the child of a run at that tier, than which its own is never looser."""
        strictest = min(tier, self.agent.tier, key=list(TIERS).index)
        return self.model_copy(update={"agent": self.agent.model_copy(update={"tier": strictest})})

    def spawn(self, name: str, role: str, goal: str, *, delegates: bool) -> "Member":
        """It has this agent's tools or fewer, and its instructions."""
        withheld = () if delegates else (DELEGATE_WORK.name, SPAWN_AGENT.name)
        tools = {each: spec for each, spec in self.tools.items() if not (spec.in_workflow and each in withheld)}
        own = {"role": role, "goal": goal, "tools": tuple(tools), "planning": "never", "on_failure": "stop"}
        agent = self.agent.model_copy(update=own | {"max_iterations": SPAWNED_ITERATIONS})
        return Member(name=name, agent=agent, tools=tools, models=self.models)


class AgentRegistry(Frozen):
    members: dict[str, Member] = {}

    @classmethod
    def of(cls, members: Iterable[Member]) -> "AgentRegistry":
        return cls(members={member.name: member for member in members})

    def peers(self, name: str) -> list[Member]:
        return [member for member in self.members.values() if member.name != name]

    def peer(self, asker: str, wanted: str) -> Member:
        """By its name or, as models often have it, by its role."""
        peers = {member.name: member for member in self.peers(asker)}
        alike = [each for each in peers.values() if words(wanted) in (words(each.name), words(each.agent.role) or None)]
        if found := peers.get(wanted) or (wanted != asker and len(alike) == 1 and alike[0]):
            return found
        advice = did_you_mean(wanted, peers) or (
            f": the others are {listed(peers)}" if peers else ": there is no other"
        )
        raise JalonError(
            f'"{asker}" is you{advice}' if wanted == asker else f'unknown agent "{shortened(wanted)}"{advice}'
        )

    def introduced(self, name: str, tools: Mapping[str, ToolSpec]) -> dict[str, ToolSpec]:
        """An agent's tools, with those that address a peer saying who there is."""
        peers = self.peers(name)
        who = f"The agents are: {'; '.join(peer.summary for peer in peers)}." if peers else "There is no other agent."
        own = ((peer, intent) for peer in peers for intent in peer.intents)
        extra = [f"{peer.name} takes {it}" for peer, it in own if it not in ("clarify", "delegate", "broadcast")]
        notes = {
            DELEGATE_WORK.name: who,
            ASK_AGENT.name: f"{who} Other intents: {', '.join(extra)}." if extra else who,
        }
        return dict(tools) | {
            spec.name: spec.model_copy(update={"description": f"{spec.description} {notes[spec.name]}"})
            for spec in (DELEGATE_WORK, ASK_AGENT)
            if grants(tools, spec)
        }


def by_words(text: str, members: Sequence[Member]) -> tuple[int, ...]:
    """Their positions, by how much their name, role and goal, and then their instructions, share with the text."""
    wanted = _stems(text)
    scores = [
        (
            len(wanted & _stems(f"{each.name} {each.agent.role} {each.agent.goal}")),
            len(wanted & _stems(each.agent.instructions)),
        )
        for each in members
    ]
    return tuple(sorted(range(len(members)), key=scores.__getitem__, reverse=True))


@lru_cache(maxsize=256)
def _stems(text: str) -> frozenset[str]:
    return frozenset(word[:_STEM] for word in words(text) if len(word) > 3)
