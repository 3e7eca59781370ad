"""Masking secrets in errors, which are stored, logged and shown to models."""

import json
import os
import re
import traceback
from urllib.parse import quote, unquote

MASK = "[hidden]"
_SHORTEST = 8
"""A shorter value, such as "true" or "5432", would be found in innocent text."""
_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIAL|(^|_)PASS($|_)", re.IGNORECASE)
# Up to the last "@", since people write one in a password without escaping it.
_URL_PASSWORD = re.compile(r"(://[^\s/:?#]{0,256}:)([^\s/]{1,1024})(?=@)")
_PASSWORD_PARAMETER = re.compile(r"([?&;](?:ssl)?password=)([^\s&;'\"]+)", re.IGNORECASE)

_configured: set[str] = set()
"""Of the whole process, as its environment and its log are."""


def is_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.search(name))


def remember_secret(value: str) -> None:
    _configured.add(value)


def masked(text: str, *further: str) -> str:
    """Mask before cutting a text short, or half of a secret may stay."""
    for secret in sorted(_secrets(further), key=len, reverse=True):
        text = text.replace(secret, MASK)
    return _PASSWORD_PARAMETER.sub(rf"\1{MASK}", _URL_PASSWORD.sub(rf"\1{MASK}", text))


def unless_secret(error: BaseException) -> BaseException | None:
    """For `raise … from` and `exc_info`, which would copy the error and its causes to the history or a log."""
    told = "".join(traceback.format_exception(error))
    return error if masked(told) == told else None


def _secrets(further: tuple[str, ...]) -> set[str]:
    found = {*further, *_configured}
    for name, value in os.environ.items():
        if is_secret_name(name):
            found.add(value)
        if url := _URL_PASSWORD.search(value):
            found |= {url[2], unquote(url[2])}
    secrets = (secret for secret in map(str.strip, found) if len(secret) >= _SHORTEST)
    return {form for secret in secrets for form in _spellings(secret)}


def _spellings(secret: str) -> tuple[str, ...]:
    quoted = repr(secret), json.dumps(secret), json.dumps(secret, ensure_ascii=False)
    return secret, quote(secret, "", errors="replace"), *(each[1:-1] for each in quoted)
