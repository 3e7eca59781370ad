"""The Ed25519 key that signs journals, and the public keys that a verifier trusts."""

import base64
import hashlib
import os
import tempfile
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TypeAlias

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization as pem
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from filelock import FileLock

from ...core.base.errors import JalonError
from ...core.journal.verification import Trust

PublicKeys: TypeAlias = Mapping[str, Ed25519PublicKey]
"""By id."""


def key_id(key: Ed25519PublicKey) -> str:
    return hashlib.sha256(key.public_bytes_raw()).hexdigest()[:16]


class SigningKey:
    def __init__(self, private: Ed25519PrivateKey) -> None:
        self._private = private
        self.public = private.public_key()
        self.id = key_id(self.public)

    def sign(self, message: bytes) -> str:
        return base64.b64encode(self._private.sign(message)).decode()

    def public_pem(self) -> bytes:
        return self.public.public_bytes(pem.Encoding.PEM, pem.PublicFormat.SubjectPublicKeyInfo)


class Keys:
    """A folder of keys. Only `signer` and `public_pem` ever make one."""

    def __init__(self, folder: Path, signing_key: Path | None = None) -> None:
        self.folder = folder
        self._supplied = signing_key is not None
        self._path = signing_key or folder / "signing.pem"

    @cached_property
    def signer(self) -> SigningKey:
        if not self.exists():
            self._generate()
        key = _load_signing_key(self._path)
        saved = self.folder / f"{key.id}.pub.pem"
        with suppress(OSError):  # with a supplied key, the state folder may be read-only
            if not saved.exists():
                _save(saved, key.public_pem(), 0o644)
        return key

    def exists(self) -> bool:
        """False if `signer` would make a key."""
        return self._supplied or self._path.exists()

    def public_pem(self) -> str:
        return self.signer.public_pem().decode()

    def trusted(self) -> dict[str, Ed25519PublicKey]:
        keys = load_public_keys(sorted(self.folder.glob("*.pub.pem")))
        if os.access(self._path, os.R_OK):  # an auditor need not be able to read it
            own = _load_signing_key(self._path)
            keys[own.id] = own.public
        return keys

    def _generate(self) -> None:
        key = _private_pem(Ed25519PrivateKey.generate())
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with FileLock(self.folder / ".lock"):
                if not self._path.exists():
                    _save(self._path, key, 0o600)
        except OSError as error:
            raise JalonError(f"cannot make a signing key in {self.folder}: {error.strerror}") from None


def load_public_keys(
    paths: Iterable[Path], advice: str = "`jalon audit key` prints one"
) -> dict[str, Ed25519PublicKey]:
    return {key_id(key): key for key in (_load_public_key(path, advice) for path in paths)}


def save_key_pair(key: Ed25519PrivateKey, path: Path) -> None:
    """As NAME.pem and NAME.pub.pem, unless one of them exists."""
    public = path.with_suffix(".pub.pem")
    if taken := next((each for each in (path, public) if os.path.lexists(each)), None):
        raise JalonError(f"{taken} exists already: choose another name, or remove it to revoke that key")
    try:
        _save(path, _private_pem(key), 0o600)
        _save(public, SigningKey(key).public_pem(), 0o644)
    except OSError as error:
        raise JalonError(f"cannot write {path}: {error.strerror}") from None


def _private_pem(key: Ed25519PrivateKey) -> bytes:
    return key.private_bytes(pem.Encoding.PEM, pem.PrivateFormat.PKCS8, pem.NoEncryption())


def check_signature(keys: PublicKeys, key: str, message: bytes, signature: str) -> Trust:
    if key not in keys:
        return "unknown key"
    try:
        keys[key].verify(base64.b64decode(signature, validate=True), message)
    except (InvalidSignature, ValueError):
        return "invalid"
    return "valid"


def _load_public_key(path: Path, advice: str) -> Ed25519PublicKey:
    with suppress(ValueError, UnsupportedAlgorithm):
        if isinstance(key := pem.load_pem_public_key(_read(path)), Ed25519PublicKey):
            return key
    raise JalonError(f"{path} is not an Ed25519 public key in PEM form: {advice}")


def _load_signing_key(path: Path) -> SigningKey:
    return SigningKey(load_private_key(path, advice="`openssl genpkey -algorithm ed25519` makes one"))


def load_private_key(path: Path, advice: str) -> Ed25519PrivateKey:
    with suppress(ValueError, TypeError, UnsupportedAlgorithm):
        if isinstance(key := pem.load_pem_private_key(_read(path), password=None), Ed25519PrivateKey):
            return key
    raise JalonError(f"{path} is not an unencrypted Ed25519 private key in PEM form: {advice}")


def _read(path: Path) -> bytes:
    try:
        return path.read_text(encoding="utf-8-sig").encode()
    except OSError as error:
        raise JalonError(f"cannot read the key {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        return b""


def _save(path: Path, content: bytes, mode: int) -> None:
    """A reader finds the whole file or none, and what a key signs never outlives it in a power cut."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:  # private from its first byte
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    Path(file.name).chmod(mode)
    Path(file.name).replace(path)
    with suppress(OSError):  # Windows cannot open a folder
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
