"""An approver's private key, with which a client signs decisions and requests."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from pydantic import ValidationError

from ...activities.store.keys import load_private_key, save_key_pair
from ...core.approvals.signatures import Claims, Signed, key_text, sign
from ...core.base.errors import JalonError, faults_of


@dataclass(frozen=True)
class Signer:
    """Proves who decides. The workers' `approvers` say whose key it is."""

    _key: Ed25519PrivateKey = field(repr=False)
    name: str | None = None
    """The person for whom it vouches, if it does."""
    groups: tuple[str, ...] = ()

    @classmethod
    def load(cls, path: Path | str) -> Self:
        """From the private key that `jalon approver new` wrote, such as `keys/ann.pem`."""
        return cls(
            load_private_key(Path(path).expanduser(), advice="`jalon approver new NAME` writes one, as NAME.pem")
        )

    @classmethod
    def create(cls, path: Path | str) -> Self:
        """Makes a key, and writes it to `NAME.pem`, with its public half beside it in `NAME.pub.pem`."""
        save_key_pair(key := Ed25519PrivateKey.generate(), Path(path))
        return cls(key)

    @property
    def public_key(self) -> str:
        """As a journal records it."""
        return key_text(self._key.public_key())

    def vouching_for(self, name: str, groups: Iterable[str] = ()) -> Self:
        """Signs for a person whom your application has logged in. The key's approver needs `vouches: true`."""
        if not name.strip():
            raise JalonError("give the name of the person to vouch for")
        return replace(self, name=name, groups=(groups,) if isinstance(groups, str) else tuple(groups))

    def sign(self, signed: Signed) -> str:
        try:
            return sign(self._key, Claims(**dict(signed), sub=self.name, groups=self.groups))
        except ValidationError as error:
            raise JalonError(f"cannot vouch for this person: {faults_of(error)}") from None
