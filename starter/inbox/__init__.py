"""The web inbox, where people see what waits for them and decide."""

from .application import app
from .people import Person

__all__ = ["Person", "app"]
