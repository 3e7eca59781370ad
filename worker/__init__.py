"""The plugin, and the worker that runs it."""

from typing import TYPE_CHECKING

from ..core.base.exports import lazily

if TYPE_CHECKING:
    from .configuration import load_project
    from .plugin import JalonPlugin

__all__ = ["JalonPlugin", "load_project"]
__getattr__ = lazily(__name__, {".configuration": ("load_project",), ".plugin": ("JalonPlugin",)})
