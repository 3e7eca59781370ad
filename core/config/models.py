"""How models are asked, and what they cost."""

from collections.abc import Mapping
from typing import Annotated, TypeAlias

from pydantic import AfterValidator, Field

from ..base.data import Authored, Json, JsonObject
from .settings import MODEL_ROLES

OUTPUT_CHARACTERS = 24_000
"""Of all the tool outputs in one prompt, by default."""

OutputCharacters: TypeAlias = Annotated[int, Field(ge=1_000, le=10_000_000)]
_Rate: TypeAlias = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class Price(Authored):
    """US dollars for a million tokens."""

    input: _Rate
    output: _Rate
    cache_read: _Rate | None = None
    """By default, the price of input."""
    cache_write: _Rate | None = None
    """By default, the price of input."""


def settings_for(settings: Mapping[str, Json], role: str) -> JsonObject:
    """The settings for all roles, with the role's own laid over them."""
    return {key: value for key, value in settings.items() if key not in MODEL_ROLES} | settings.get(role, {})


def checked_settings(settings: JsonObject) -> JsonObject:
    """Checks what Jalon itself reads. The other names are checked once the model library is loaded."""
    for role in MODEL_ROLES:
        if not isinstance(settings.get(role, {}), dict):
            raise ValueError(f'"{role}" is a role: give it a mapping of settings, such as {{max_tokens: 8000}}')
        cap = settings_for(settings, role).get("max_tokens", 1)
        if type(cap) is not int or cap < 1:
            raise ValueError("`max_tokens` must be a whole number above 0")
    return settings


ModelSettings: TypeAlias = Annotated[JsonObject, AfterValidator(checked_settings)]
"""pydantic-ai's settings. A key that names a role holds that role's own."""
