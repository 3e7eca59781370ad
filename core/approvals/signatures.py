"""What a signature covers, and checking one. It is a JWS, made with Ed25519."""

from collections.abc import Mapping
from typing import Annotated

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from pydantic import Field, ValidationError

from ..base.data import Frozen, digest_of
from ..base.errors import JalonError
from ..config.approvers import Approver, people_in
from ..contracts.workflows import Request
from .decisions import Decision, Edit, Name
from .votes import Signatory, person

_ALGORITHM = "EdDSA"


class Signed(Frozen):
    """What is signed for."""

    run: str
    content: str
    """A digest of the decision, with its gate and its id, or of the request."""
    plan: str | None = None
    """A digest of an edit's plan. It stands apart because a journal keeps the plan only as it was compiled."""
    origin: str | None = None
    """Temporal's id of the run's first execution, if no gate's id tells this run from another of its name."""

    @classmethod
    def decision(cls, run: str, decision: Decision, origin: str | None) -> "Signed":
        said = decision.model_dump(mode="json", exclude={"by", "signature", "plan"}, exclude_defaults=True)
        return cls(
            run=run,
            content=digest_of(decision.signal, said),
            plan=digest_of(decision.plan) if isinstance(decision, Edit) else None,
            origin=None if "gate" in said else origin,
        )

    @classmethod
    def request(cls, run: str, request: Request) -> "Signed":
        said = request.model_dump(mode="json", exclude={"signature", "stored", "trace"}, exclude_defaults=True)
        # An option that is given its default value still overrides the agent's.
        said["options"] = request.options.model_dump(mode="json", exclude_unset=True)
        return cls(run=run, content=digest_of("start", said))


class Claims(Signed):
    sub: Name | None = None
    """The person for whom an application vouches."""
    groups: Annotated[tuple[Name, ...], Field(max_length=200)] = ()

    def cover(self, signed: Signed) -> bool:
        return all(getattr(self, name) == value for name, value in signed)


def key_text(key: Ed25519PublicKey) -> str:
    from jwt.utils import base64url_encode  # jwt is slow to load, and most commands meet no signature

    return base64url_encode(key.public_bytes_raw()).decode()


def sign(key: Ed25519PrivateKey, claims: Claims) -> str:
    import jwt

    said = claims.model_dump(mode="json", exclude_defaults=True)
    return jwt.encode(said, key, _ALGORITHM, headers={"kid": key_text(key.public_key())})


def verified(signature: str) -> tuple[str, Claims]:
    """The key that made a signature, and what it says. Whether that key is anybody's is for the caller to tell."""
    import jwt
    from jwt.utils import base64url_decode

    try:
        key = Ed25519PublicKey.from_public_bytes(base64url_decode(jwt.get_unverified_header(signature)["kid"]))
        return key_text(key), Claims.model_validate(jwt.decode(signature, key, [_ALGORITHM]))
    except (jwt.PyJWTError, ValidationError, ValueError, KeyError):
        raise JalonError("its signature is not valid") from None


def signatory_of(
    signature: str, signed: Signed, approvers: Mapping[str, Approver], owners: Mapping[str, str]
) -> Signatory:
    """`owners` has the approver of each key in force. An application that names nobody signs as itself."""
    key, claims = verified(signature)
    if (owner := owners.get(key)) is None:
        raise JalonError("it is signed with a key that is not among the `approvers`, or has been revoked")
    if not claims.cover(signed):
        raise JalonError("its signature is for another run, another gate or other content")
    approver = approvers[owner]
    if claims.sub is None:
        roles = () if approver.vouches else (owner, *approver.groups)
        return Signatory(name=owner, roles=roles, approver=owner, key=key)
    if not approver.vouches:
        raise JalonError(f"{owner} may not sign for others: only an approver with `vouches: true` may")
    if person(claims.sub) in ("", person(owner)):
        raise JalonError(f"{owner} must name the person for whom it vouches")
    people = people_in(approvers)
    listed = next((name for name in people if person(name) == person(claims.sub)), None)
    # A person who calls themselves "finance" is not in that group, and a group called "ann" is not her.
    roles = (*(group for group in claims.groups if group not in people), *((listed, *people[listed]) if listed else ()))
    allowed = (role for role in roles if not approver.groups or role in approver.groups)
    return Signatory(name=listed or claims.sub, roles=tuple(dict.fromkeys(allowed)), approver=owner, key=key)
