"""How a panel behaves."""

from datetime import timedelta
from typing import Annotated

from pydantic import Field, PositiveInt

from ..base.data import Authored
from ..config.settings import Duration
from .selection import RouterName


class PanelSettings(Authored):
    router: RouterName = "lexical"
    embedding_model: str | None = None
    """A folder, or a repository of the Hugging Face hub."""
    max_agents: PositiveInt = 3
    max_parallel: PositiveInt = 10
    model_timeout: Duration = timedelta(seconds=60)
    """Of each request to a model, after which a question is answered without it."""
    refresh: bool = False
    """Lets a question that brings the admin key ask for stored findings to be made again."""
    admin_key: Annotated[str | None, Field(repr=False)] = None
    demo: bool = False
    """Marks every answer as made of demonstration data."""
