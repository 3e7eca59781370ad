"""The guarantee that the right people decided, as a check over one run's journal.

It checks each signature again and counts for itself, so that a fault in `Voting` cannot hide itself.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import TypeAlias

from ..approvals.decisions import Approve, Edit, GateDecision, Resolve
from ..approvals.gates import Gate
from ..approvals.signatures import Claims, Signed, verified
from ..approvals.votes import Signatory, needs_signature, person
from ..base.errors import JalonError
from ..policy.rulings import Approvers
from ..retries.links import descends_from
from . import events as e
from .state import RunState

ApproverKeys: TypeAlias = Mapping[str, Collection[str]]
"""By approver: the only keys to believe."""


class SignatureCheck:
    def __init__(self, state: RunState, trusted: ApproverKeys | None) -> None:
        """With no `trusted` keys, it takes the journal's word for whose each key was."""
        self._state = state
        self._trusted = trusted
        self._ids: set[str | None] = {None}
        self._votes: defaultdict[str, dict[str, tuple[Signatory, object]]] = defaultdict(dict)
        """By gate and person: who voted, and for what."""
        self._editors: set[str] = set()
        self._approved_by: dict[str, list[Signatory]] = {}
        """By call: those who last approved it."""

    def started(self, event: e.Started) -> str | None:
        """The journal does not keep the whole request, so this shows only who signed for the run."""
        if not (event.requester and event.requester.proved):
            return None
        who, signature = event.requester.signed_by, event.requester.signature
        run, first = event.root or event.run, event.requester.run
        try:
            self._claims(signature, who, first if first and descends_from(run, first) else run, event.requester.name)
        except JalonError as error:
            return f"its request counts as signed, and {error}"
        return None

    def decided(self, event: e.Decided | e.Voted) -> str | None:
        """Before the state takes the event."""
        state, decision, who = self._state, event.decision, event.signatory
        from_above = state.started.root and not isinstance(decision, GateDecision)  # the root's journal has the proof
        if not state.setup.approvers or from_above or not (who or needs_signature(decision)):
            return None
        run = state.started.root or state.id
        try:
            claims = self._claims(decision.signature, who, run, decision.by)
            if claims.content != Signed.decision(run, decision, None).content or decision.id in self._ids:
                raise JalonError("its signature is for another decision")
        except JalonError as error:
            return f"{decision.signal} was taken, and {error}"
        assert who
        self._ids.add(decision.id)
        if isinstance(decision, Edit):
            self._editors.add(person(who.name))
        return self._count(event, decision, who) if isinstance(decision, Approve | Resolve) else None

    def unmet(self, call: str, asked: Iterable[Approvers]) -> str | None:
        """Of a call that was made, by the rules that judged it and not by what its gate said of them."""
        return self._lack(asked, self._approved_by.get(call, []))

    def _count(self, event: e.Decided | e.Voted, decision: Approve | Resolve, who: Signatory) -> str | None:
        gate: Gate = self._state.gates[decision.gate]
        votes = self._votes[gate.id]
        for name in event.lapsed:
            votes.pop(person(name), None)
        says = (decision.outcome, decision.output) if isinstance(decision, Resolve) else None
        votes[person(who.name)] = who, says
        if isinstance(event, e.Voted):
            return None
        agreed = [voter for voter, said in votes.values() if said == says]
        if gate.run != self._state.id:  # the child's journal has its rules and its edits
            return None
        if isinstance(decision, Approve):
            self._approved_by |= {call.id: agreed for call in gate.calls}
        return (lack := self._lack(gate.approvers, agreed)) and f"gate {gate.id} {lack}"

    def _lack(self, asked: Iterable[Approvers], voters: list[Signatory]) -> str | None:
        requester = self._state.started.requester
        for rule in asked:
            names = {person(who.name) for who in voters if not rule.among or set(rule.among) & set(who.roles)}
            needed = rule.quorum
            if rule.not_requester:
                names -= {person(requester.name)} if requester else set[str]()
                needed += not (requester and requester.proved)
                names -= self._editors if len(names) == 1 else set[str]()
            if len(names) < needed:
                who = " or ".join(rule.among) or "the approvers"
                return f"had {len(names)} of the {needed} approvals that it needed from {who}"
        return None

    def _claims(self, signature: str | None, who: Signatory | None, run: str, name: str | None) -> Claims:
        if not (signature and who):
            raise JalonError("nobody signed it")
        key, claims = verified(signature)
        if key != who.key or not person(name or "") == person(who.name) == person(claims.sub or who.approver):
            raise JalonError(f"its signature is not that of {name}")
        if self._trusted is not None and key not in self._trusted.get(who.approver, ()):
            raise JalonError(f"its key is not one of those given for {who.approver}")
        if claims.run != run:
            raise JalonError("its signature is for another run")
        return claims
