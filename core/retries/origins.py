"""The origins that a retry starts with."""

from ..kinds import AnyRunState
from ..policy.origins import SavedOrigins

_UNTRACED = ("the run that this one retries, which traced no origins",)


def kept_origins(old: AnyRunState) -> SavedOrigins:
    """A run with no policy traced none, so nothing that it read, or that a model wrote for it, can be trusted."""
    if old.policy:
        return old.policy.origins.saved()
    by_model = bool(old.turns) or any(each.origin in ("planner", "cache") for each in old.revisions)
    written = _UNTRACED if by_model else ()
    return SavedOrigins(
        returned=_UNTRACED if old.steps or old.crew else (),
        told=_UNTRACED if old.messages or old.crew else (),
        written=written,
        authors=dict.fromkeys(old.steps, written),
        outputs=dict.fromkeys(old.steps, _UNTRACED),
    )
