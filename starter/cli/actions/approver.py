"""`jalon approver new`: a key pair whose private half stays out of git."""

import re
from pathlib import Path

from ....core.base.errors import JalonError
from ...client.signer import Signer

_IGNORED = ("*.pem", "!*.pub.pem")


def new_key(folder: Path, name: str) -> tuple[Path, Path]:
    """The files of the private key and of the public one."""
    if not re.fullmatch(r"\w[\w.@+-]{0,99}", name) or name.lower().endswith(".pub"):
        raise JalonError('the name becomes that of a file: use up to 100 letters, digits and "_.@+-", and no ".pub"')
    ignore = folder / ".gitignore"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lines = ignore.read_bytes().splitlines() if ignore.exists() else []
        if tuple(lines[-2:]) != (wanted := tuple(line.encode() for line in _IGNORED)):  # the last match decides
            ignore.write_bytes(b"\n".join([*lines, *wanted, b""]))
    except OSError as error:
        raise JalonError(f"cannot write in {folder}: {error.strerror}") from None
    Signer.create(private := folder / f"{name}.pem")
    return private, private.with_suffix(".pub.pem")
