"""The one reader of the YAML and JSON that people write: plans, crews and configurations."""

from .document import Document
from .text import check_nesting, read_document

__all__ = ["Document", "check_nesting", "read_document"]
