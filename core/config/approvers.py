"""What `approvers` may say, and what makes it, or a rule that names its people, impossible to follow."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from ..approvals.votes import person
from ..base.data import Authored
from ..base.errors import did_you_mean
from .policy import Rule


class Approver(Authored):
    """A person who may decide, or an application that signs for people."""

    key: Path | tuple[Path, ...] = ()
    """The file of their public key, or several. With none, an application must vouch for them."""
    groups: tuple[str, ...] = ()
    """Those that a person is in. An application that lists any may vouch only for those."""
    vouches: bool = False
    """It is an application, and signs for the people whom it has logged in."""

    @property
    def keys(self) -> tuple[Path, ...]:
        return self.key if isinstance(self.key, tuple) else (self.key,)


def people_in(approvers: Mapping[str, Approver]) -> dict[str, tuple[str, ...]]:
    """Each with their groups."""
    return {name: each.groups for name, each in approvers.items() if not each.vouches}


def approver_faults(approvers: Mapping[str, Approver], rules: Iterable[Rule]) -> Iterator[str]:
    groups = {group for each in approvers.values() for group in each.groups}
    spellings = Counter(map(person, approvers))
    for name, each in approvers.items():
        if not person(name) or len(name) > 200:
            yield "approvers: a name has 1 to 200 characters"
        if spellings[person(name)] > 1:
            yield f'approvers: "{name}" is listed twice: keep one, and give it a list of keys'
        if name in groups:
            yield f'approvers: "{name}" is also the name of a group: rename one of them'
        if not each.keys and (each.vouches or not any(other.vouches for other in approvers.values())):
            yield f'approvers: "{name}" needs a `key`: `jalon approver new` makes one'
    for rule in rules:
        if rule.approvers or rule.quorum > 1 or rule.not_requester:
            yield from (f"{rule.name}: {fault}" for fault in _rule_faults(rule, approvers, groups))


def _rule_faults(rule: Rule, approvers: Mapping[str, Approver], groups: set[str]) -> Iterator[str]:
    if not approvers:
        yield "it says who must approve, and nobody can prove who they are: add `approvers` to the configuration"
        return
    people, among = people_in(approvers), set(rule.approvers)
    applications = [each for each in approvers.values() if each.vouches]
    # Only an application that lists no groups knows which there are.
    if all(each.groups for each in applications) and (unknown := sorted(among - groups - people.keys())):
        advice = did_you_mean(unknown[0], [*groups, *people]) or ": name one of those under `approvers`"
        yield f'there is no group or person "{unknown[0]}"{advice}'
        return
    named_groups = among - people.keys()
    if any(not among or (named_groups & set(each.groups) if each.groups else named_groups) for each in applications):
        return
    able = sum(not among or bool(among & {name, *own}) for name, own in people.items())
    if able < rule.quorum:
        yield f"its quorum of {rule.quorum} can never be met, since {able} may approve: add approvers, or lower it"
    elif rule.not_requester and len(people) == rule.quorum and not applications:
        yield "it needs every approver, and one of them would be the requester: add an approver"
