"""The approvers that a worker knows, and their public keys."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from ...core.approvals.signatures import Signed, key_text, signatory_of
from ...core.approvals.votes import Electorate, Signatory
from ...core.base.errors import Invalid, JalonError, Problem
from ...core.config.approvers import Approver, approver_faults, people_in
from ...core.config.policy import Rule
from ..store.keys import load_public_keys


class Keyring:
    def __init__(self, approvers: Mapping[str, Approver] | None = None) -> None:
        self.approvers = dict(approvers or {})

    @property
    def electorate(self) -> Electorate | None:
        """None if decisions need no signature."""
        vouching = any(each.vouches for each in self.approvers.values())
        return Electorate(people=people_in(self.approvers), vouching=vouching) if self.approvers else None

    @property
    def files(self) -> list[Path]:
        """Each public key, and the private key that may lie beside it. To write one is as good as to read the other."""
        public = [path for each in self.approvers.values() for path in each.keys]
        return [*public, *(path.with_name(path.name.replace(".pub.pem", ".pem")) for path in public)]

    def check(self, rules: Iterable[Rule]) -> None:
        if faults := dict.fromkeys((*approver_faults(self.approvers, rules), *self._key_faults())):
            raise Invalid([Problem(message=fault) for fault in faults])

    def signatory(self, signature: str, signed: Signed) -> Signatory:
        """Raises JalonError. The files are read each time, so a key is revoked as soon as its file is gone."""
        owners: dict[str, set[str]] = {}
        for name, approver in self.approvers.items():
            for path in approver.keys:
                with suppress(JalonError):
                    owners.setdefault(public_key_in(path), set()).add(name)
        sole = {key: min(names) for key, names in owners.items() if len(names) == 1}
        return signatory_of(signature, signed, self.approvers, sole)

    def _key_faults(self) -> Iterator[str]:
        owners: dict[str, str] = {}
        for name, approver in self.approvers.items():
            for path in approver.keys:
                try:
                    if (owner := owners.setdefault(public_key_in(path), name)) != name:
                        yield f'approvers: "{owner}" and "{name}" have the same key: give each their own'
                except JalonError as error:
                    yield f'approvers: "{name}": {error}'


def public_key_in(path: Path) -> str:
    (key,) = load_public_keys([path], advice="name the .pub.pem file that `jalon approver new` wrote").values()
    return key_text(key)
