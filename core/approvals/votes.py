"""Who may decide at a gate, and when enough of them have."""

import unicodedata
from collections.abc import Collection, Iterable, Sequence
from typing import Annotated

from pydantic import Field

from ..base.data import Flag, Frozen
from ..policy.rulings import Approvers
from .decisions import Approve, Cancel, Decision, GateDecision, Pause, Reject, Resolve


def person(name: str) -> str:
    """The same for two spellings of one name."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def needs_signature(decision: Decision) -> bool:
    """Anyone may stop a run, as they could through Temporal itself. An undo calls tools."""
    return not (isinstance(decision, Pause) or (isinstance(decision, Cancel) and not decision.undo))


class Signatory(Frozen):
    """Whose signature it was, by the configuration of the worker that checked it."""

    name: str
    roles: tuple[str, ...] = ()
    """What a rule may call them: their groups and, if the configuration lists it, their name."""
    approver: str
    """Whose key it was: their own, or that of an application which vouched for them."""
    key: str
    """The public key, in base64url, so that a journal can be checked after it has been revoked."""


class Electorate(Frozen):
    """The approvers when a run started. This tells people whom to ask; no signature is held against it."""

    people: dict[str, tuple[str, ...]] = {}
    """Each with their groups."""
    vouching: Flag = False
    """An application may vouch for others."""


class Demand(Frozen):
    """So many different people, out of these."""

    among: tuple[str, ...] = ()
    """Groups and people. With none, any approver."""
    quorum: int = 1
    excluded: tuple[str, ...] = ()

    def includes(self, roles: Iterable[str]) -> bool:
        return not self.among or not set(self.among).isdisjoint(roles)

    def admits(self, name: str, roles: Iterable[str]) -> bool:
        return self.includes(roles) and person(name) not in map(person, self.excluded)

    @property
    def who(self) -> str:
        return " or ".join(self.among) or "the approvers"


class Standing(Frozen):
    """How the votes stand at a gate, as its report and its line in a list both give it."""

    signed: bool = False
    """Only a signed decision counts."""
    approved_by: tuple[str, ...] = ()
    may_approve: tuple[str, ...] = ()
    """The people whose approval is still wanted and, if an application vouches for others, the groups."""
    quorum: int = 1
    """How many people must approve. If the gate has several `demands`, the most that one of them needs."""
    demands: tuple[Demand, ...] = ()

    def waits_on(self, name: str, groups: Iterable[str] = ()) -> bool:
        """Whether this person may approve, and has not. It is for showing: the run itself judges."""
        roles = (name, *groups)
        admitted = name in self.may_approve or any(each.admits(name, roles) for each in self.demands)
        return not self.signed or (admitted and person(name) not in map(person, self.approved_by))


class Vote(Frozen):
    decision: Annotated[Approve | Resolve, Field(discriminator="signal")]
    signatory: Signatory

    @property
    def says(self) -> object:
        """Votes add up only if this is equal."""
        return (self.decision.outcome, self.decision.output) if isinstance(self.decision, Resolve) else "approve"

    def is_by(self, name: str) -> bool:
        return person(self.signatory.name) == person(name)


class Voting(Frozen):
    """At one gate of a run that takes only signed decisions."""

    electorate: Electorate = Electorate()
    demands: tuple[Demand, ...] = (Demand(),)
    """Each must be met."""
    requester: str | None = None
    """If that was proved."""
    raised: Flag = False
    """A quorum is one higher than its rule's, for want of that proof."""
    votes: tuple[Vote, ...] = ()
    skip: tuple[int | str, ...] = ()
    """What any voter has left out. It stays out, since later voters have seen that."""

    @classmethod
    def on(
        cls,
        asked: Sequence[Approvers],
        electorate: Electorate,
        requester: str | None,
        *,
        proved: bool,
        editors: Collection[str] = (),
    ) -> "Voting":
        def demand(rule: Approvers) -> Demand:
            if not rule.not_requester:
                return Demand(among=rule.among, quorum=rule.quorum)
            # Any one voter may be the requester under another name, so one more makes sure of the quorum.
            quorum = rule.quorum + (not proved)
            # Whoever has changed a call has asked for it, and must not be the only one to see it.
            excluded = filter(None, (requester, *(sorted(editors) if quorum == 1 else ())))
            return Demand(among=rule.among, quorum=quorum, excluded=tuple(dict.fromkeys(excluded)))

        return cls(
            electorate=electorate,
            demands=tuple(map(demand, asked)) or (Demand(),),
            requester=requester if proved else None,
            raised=not proved and any(rule.not_requester for rule in asked),
        )

    def without(self, lapsed: Collection[str]) -> "Voting":
        return self.model_copy(update={"votes": tuple(v for v in self.votes if v.signatory.name not in lapsed)})

    def with_vote(self, vote: Vote) -> "Voting":
        others = (each for each in self.votes if not each.is_by(vote.signatory.name))
        skip = dict.fromkeys((*self.skip, *getattr(vote.decision, "skip", ())))
        return self.model_copy(update={"votes": (*others, vote), "skip": tuple(skip)})

    def lapsed(self, now: Sequence[Signatory | None]) -> tuple[str, ...]:
        """The voters who have lost their key or a group. `now` is what each vote's signature proves today."""
        return tuple(
            vote.signatory.name
            for vote, today in zip(self.votes, now, strict=True)
            if not (today and vote.is_by(today.name) and set(today.roles) >= set(vote.signatory.roles))
        )

    @property
    def agreed(self) -> list[Signatory]:
        """Those who have said what the latest voter did."""
        return [vote.signatory for vote in self.votes if vote.says == self.votes[-1].says]

    @property
    def unmet(self) -> list[tuple[Demand, int]]:
        """Each with the number of votes that it lacks."""
        counts = ((each, sum(each.admits(who.name, who.roles) for who in self.agreed)) for each in self.demands)
        return [(each, each.quorum - count) for each, count in counts if count < each.quorum]

    def refusal(self, decision: GateDecision, who: Signatory) -> str | None:
        is_requester = self.requester is not None and person(self.requester) == person(who.name)
        if isinstance(decision, Reject) and is_requester:
            return None
        if not any(each.includes(who.roles) for each in self.demands):
            return f"{who.name} may not decide this: it is for {' and '.join(each.who for each in self.demands)}"
        if not isinstance(decision, Approve | Resolve):
            return None
        if not any(each.admits(who.name, who.roles) for each in self.demands):
            return f"{who.name} asked for this or changed it, so somebody else must approve it"
        says = Vote(decision=decision, signatory=who).says
        if any(vote.is_by(who.name) and vote.says == says for vote in self.votes):
            return f"{who.name} has been counted already: it needs {self.wanted}"
        return None

    @property
    def may_approve(self) -> tuple[str, ...]:
        """The people whose vote is still wanted and, if an application vouches for others, the groups."""
        unmet, people = [each for each, _ in self.unmet], self.electorate.people
        voted = {person(who.name) for who in self.agreed}
        names = [
            name
            for name, groups in people.items()
            if person(name) not in voted and any(each.admits(name, (name, *groups)) for each in unmet)
        ]
        groups = (group for each in unmet for group in each.among if self.electorate.vouching and group not in people)
        return tuple(dict.fromkeys((*names, *groups)))

    @property
    def standing(self) -> Standing:
        return Standing(
            signed=True,
            approved_by=tuple(who.name for who in self.agreed),
            may_approve=self.may_approve,
            quorum=max(each.quorum for each in self.demands),
            demands=self.demands,
        )

    @property
    def wanted(self) -> str:
        """What is lacking, in words."""
        more = " more" if self.votes else ""
        return " and ".join(
            f"{count}{more} of {each.who}" + (f" (not {' or '.join(each.excluded)})" if each.excluded else "")
            for each, count in self.unmet
        )
