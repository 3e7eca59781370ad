"""Who may have stored findings made again, and which."""

import hashlib
import hmac
from collections.abc import Iterable

from ..base.data import Frozen
from .calls import SpecialistCall
from .settings import PanelSettings

MOST_REFRESHED = 5
"""For one question."""


class RefreshReport(Frozen):
    """What came of asking for a refresh."""

    refused: str | None = None
    """Why none was started."""
    started: tuple[str, ...] = ()
    merged: tuple[str, ...] = ()
    """These were being refreshed already."""
    skipped: dict[str, str] = {}


def proof_of(key: str, run: str) -> str:
    """Stands for the admin key in a history. It is good for one run, and slow to guess a key from."""
    return hashlib.scrypt(key.encode(errors="replace"), salt=f"jalon.refresh {run}".encode(), n=2**14, r=8, p=1).hex()


def refusal(settings: PanelSettings, proof: str | None, run: str) -> str | None:
    if not settings.refresh:
        return "refreshing is off: set `refresh: true` and `admin_key` in the worker's configuration"
    if not settings.admin_key:
        return "the worker has no admin key: set `admin_key` in its configuration"
    if not proof:
        return "it needs the admin key: set JALON_ADMIN_KEY, or pass --admin-key"
    if not hmac.compare_digest(proof.encode(errors="replace"), proof_of(settings.admin_key, run).encode()):
        return "the admin key is wrong"
    return None


def due(hearings: Iterable[SpecialistCall]) -> tuple[list[str], dict[str, str]]:
    """The specialists to refresh, and why each of the others is not. Those that need it most come first."""
    chosen: list[str] = []
    skipped: dict[str, str] = {}
    for hearing in sorted(hearings, key=lambda each: not (each.stale or each.outcome == "outdated")):
        if not hearing.stored:
            skipped[hearing.agent] = "it was called for this question"
        elif len(chosen) == MOST_REFRESHED:
            skipped[hearing.agent] = f"a question refreshes at most {MOST_REFRESHED} specialists"
        else:
            chosen.append(hearing.agent)
    return chosen, skipped
