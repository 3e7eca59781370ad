"""The client, the command line and the local server."""

from typing import TYPE_CHECKING

from ..core.base.exports import lazily

if TYPE_CHECKING:
    from .client.handle import RunHandle
    from .client.jalon import Jalon
    from .client.records import UnknownRun
    from .client.signer import Signer

__all__ = ["Jalon", "RunHandle", "Signer", "UnknownRun"]
__getattr__ = lazily(
    __name__,
    {
        ".client.jalon": ("Jalon",),
        ".client.handle": ("RunHandle",),
        ".client.records": ("UnknownRun",),
        ".client.signer": ("Signer",),
    },
)
