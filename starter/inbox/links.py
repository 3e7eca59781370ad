"""Sign-in links. Each is signed as a decision is, for one address and one day."""

import re
import secrets
import time
from contextlib import suppress
from dataclasses import dataclass

from filelock import FileLock

from ...activities.approvers.keyring import Keyring
from ...core.approvals.signatures import Signed
from ...core.base.data import digest_of
from ...core.base.errors import JalonError
from ...core.config.approvers import Approver
from ...worker.configuration import Project
from ..client.signer import Signer
from .people import Person

LINK_SECONDS = 24 * 3600
_SKEW_SECONDS = 60
_TOKEN = re.compile(r"((\d{16})-[0-9a-f]{16})~([\w.-]+)", re.ASCII)


@dataclass(frozen=True)
class Pass:
    """What a link carries."""

    id: str
    made_at: float
    signature: str


class Links:
    """With `approvers`, `signer` is one of their keys. Without, a key in the state folder vouches for any name."""

    def __init__(self, project: Project, url: str, signer: Signer | None = None) -> None:
        self.url = url.rstrip("/")
        if not project.approvers:
            self._keyring, self._signer = _own_key(project)
        elif signer:
            self._keyring, self._signer = Keyring(project.approvers), signer
        else:
            raise JalonError(
                "the project has `approvers`: give --key, with your own key or one that has `vouches: true`"
            )
        owner = self._keyring.signatory(self._signer.sign(self._signed("")), self._signed("")).approver
        self.owner = None if self._keyring.approvers[owner].vouches else owner
        """The person whose key it is. None if it is one that vouches."""

    def make(self, name: str) -> str:
        if self.owner not in (None, name):
            raise JalonError(f"this is the key of {self.owner}, and signs in nobody else: leave out --by")
        id = f"{time.time_ns() // 1000}-{secrets.token_hex(8)}"
        signer = self._signer if self.owner else self._signer.vouching_for(name)
        return f"{self.url}/sign-in?token={id}~{signer.sign(self._signed(id))}"

    def read(self, token: str) -> Pass | None:
        """Of a link that has not expired. `holder` checks its signature."""
        if found := _TOKEN.fullmatch(token):
            given = Pass(found[1], int(found[2]) / 1e6, found[3])
            return given if -_SKEW_SECONDS < time.time() - given.made_at < LINK_SECONDS else None
        return None

    def holder(self, given: Pass) -> Person | None:
        """Asked at every request, so that a session ends when its key is revoked."""
        with suppress(JalonError):
            who = self._keyring.signatory(given.signature, self._signed(given.id))
            by_our_key, by_a_person = (
                who.key == self._signer.public_key,
                not self._keyring.approvers[who.approver].vouches,
            )
            # Another application's word is not passed on: it may be trusted with fewer groups than this key is.
            if by_our_key or (by_a_person and not self.owner):
                return Person(who.name, who.roles, signer=self._signer if self.owner else None)
        return None

    def _signed(self, id: str) -> Signed:
        return Signed(run="", content=digest_of("sign-in", self.url, id))


def _own_key(project: Project) -> tuple[Keyring, Signer]:
    (folder := project.home / "inbox").mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".lock"):
        signer = Signer.load(private) if (private := folder / "links.pem").exists() else Signer.create(private)
    return Keyring({"the inbox": Approver(key=folder / "links.pub.pem", vouches=True)}), signer
