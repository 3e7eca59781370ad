"""The client, the command line and the local server."""

from typing import TYPE_CHECKING

from ..core.exports import lazily

if TYPE_CHECKING:
    from .client import Jalon
    from .handle import RunHandle
    from .records import UnknownRun

__all__ = ["Jalon", "RunHandle", "UnknownRun"]
__getattr__ = lazily(__name__, {".client": ("Jalon",), ".handle": ("RunHandle",), ".records": ("UnknownRun",)})
