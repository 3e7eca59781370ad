"""Turns YAML or JSON text into a document, within the limits of size and nesting."""

import re
from typing import cast

from ..base.data import Json
from ..base.errors import Invalid, JalonError, Problem
from ..base.limits import MAX_DOCUMENT_BYTES, MAX_NESTING, MB
from ..base.paths import Path, members
from .document import Document
from .json_text import NotJson, read_json
from .nodes import TOO_DEEP, DocumentNode, Unreadable, odd_spaces

_FENCED = re.compile(r"(\s*)```\w* *(\n.*\n)```\s*", re.DOTALL)


def read_document(text: str, file: str | None = None) -> Document:
    """Raises `Invalid`. `file` is only a name for messages."""
    lines: dict[Path, int] = {}
    spellings: dict[Path, str] = {}

    def unfold(node: DocumentNode, path: Path) -> Json:
        lines[path] = node.line
        if node.spelling is not None:
            spellings[path] = node.spelling
        if type(node.value) not in (dict, list):
            return node.value
        if len(path) >= MAX_NESTING:  # Aliases can nest deeper than the text does.
            raise Unreadable(TOO_DEEP, node.line)
        entries = {key: unfold(cast(DocumentNode, child), (*path, key)) for key, child in members(node.value)}
        return entries if type(node.value) is dict else list(entries.values())

    try:
        data = unfold(_parse(text, is_json=(file or "").lower().endswith(".json")), ())
        if data is None:
            raise Unreadable("the file is empty, or holds only comments")
    except Unreadable as error:
        raise Invalid([Problem(message=str(error), file=file, line=error.line)]) from None
    return Document(data, file, lines, spellings, odd_spaces=frozenset(odd_spaces(text)))


def check_nesting(data: Json) -> None:
    level = [data]
    for _ in range(MAX_NESTING):
        level = [child for value in level for _, child in members(value) if type(child) in (dict, list, tuple)]
        if not level:
            return
    raise JalonError(TOO_DEEP)


def _parse(text: str, is_json: bool) -> DocumentNode:
    if len(text) > MAX_DOCUMENT_BYTES or len(text.encode(errors="replace")) > MAX_DOCUMENT_BYTES:
        raise Unreadable(f"the file is larger than {MAX_DOCUMENT_BYTES // MB} MB: let a tool read large data instead")
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    if fenced := _FENCED.fullmatch(text):  # As copied from a chat or a manual. The lines keep their numbers.
        text = fenced[1] + fenced[2]
    if not text.strip():
        return DocumentNode(None, 1)
    if is_json or text.lstrip().startswith(("{", "[", "//", "/*")):
        try:
            return read_json(text)
        except NotJson:
            if is_json:
                raise
    from .yaml_text import read_yaml

    return read_yaml(text)
