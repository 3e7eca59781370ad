"""Deterministic workflows that drive the core and call activities by name."""

from typing import TYPE_CHECKING

from ..core.base.exports import lazily

if TYPE_CHECKING:
    from .host import ChildRun, start_run

__all__ = ["ChildRun", "start_run"]
__getattr__ = lazily(__name__, {".host": ("ChildRun", "start_run")})
