"""Reads and writes YAML 1.2. Import it late: ruamel is slow to load."""

import re
from collections.abc import Iterator
from io import StringIO
from typing import Any, cast

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.reader import ReaderError

from ..base.data import Json
from ..base.limits import MAX_DOCUMENT_BYTES, MAX_NESTING, MB
from .nodes import ODD_SPACE, TOO_DEEP, DocumentNode, Unreadable, add_entry, odd_spaces, plain, quoted

_STANDARD_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("str", "int", "float", "bool", "null", "seq", "map")}
_NODE_BYTES = 16
"""What a node weighs besides its text, so that a million empty lists count for something."""

_QUOTE_REFERENCE = 'YAML reads an unquoted {{ as a mapping: put the whole value in quotes, as in "{{step.field}}"'
_CAUSES = (
    (r"^ *\t", "YAML cannot be indented with tabs: use spaces"),
    (r"^[^\"'#]*\{\{|[:,\[]\s*\{\{", _QUOTE_REFERENCE),
    (r"\"[^\"]*\\[^\"\\nt]", "a backslash starts an escape inside double quotes: use single quotes"),
    (r"^[^\"'{]*: [^\"'{]*:(?: |$)", 'a value that holds ": " must be in quotes'),
    (r"\t", "YAML does not take a tab here: use a space"),
)


def read_yaml(text: str) -> DocumentNode:
    yaml: Any = YAML(typ="safe", pure=True)
    try:
        return _Composer(yaml.parse(text)).document()
    except MarkedYAMLError as error:
        raise _explained(error, text.split("\n")) from None
    except ReaderError as error:
        line = text.count("\n", 0, cast(Any, error).position) + 1
        raise Unreadable("this line holds a control character: save the file as UTF-8 text", line) from None
    except (AssertionError, ValueError, OverflowError) as error:  # An unknown %YAML version, or an escape past Unicode.
        raise Unreadable(f"not valid YAML: {error}") from None


def write_yaml(data: Json) -> str:
    yaml: Any = YAML(typ="safe", pure=True)
    yaml.default_flow_style = False
    yaml.sort_base_mapping_type_on_output = False
    yaml.width = MAX_DOCUMENT_BYTES
    yaml.indent(mapping=2, sequence=4, offset=2)
    # Only double quotes keep every kind of line break; ruamel would otherwise fold some into spaces.
    yaml.Representer = type("Representer", (yaml.Representer,), {})
    yaml.Representer.add_representer(str, _represent_text)
    yaml.dump(data, stream := StringIO())
    return stream.getvalue()


def _represent_text(representer: Any, text: str) -> Any:
    style = None if text.isprintable() and not isinstance(plain(text, 0).value, int | float) else '"'
    return representer.represent_scalar("tag:yaml.org,2002:str", text, style=style)


def _explained(error: Any, lines: list[str]) -> Unreadable:
    """The parser says where it got lost; the line usually shows why."""
    index = min(int(error.problem_mark.line), len(lines) - 1)
    message = f"not valid YAML: {error.problem}"
    if error.context and error.context_mark and error.context_mark.line != index:
        message += f" ({error.context} that starts on line {error.context_mark.line + 1})"
    causes = (cause for pattern, cause in _CAUSES if re.search(pattern, lines[index][:500]))
    # The parser takes such a line for text, and stumbles only on a later one.
    if earlier := odd_spaces("\n".join(lines[: index + 1])):
        if all(not line.strip() or line.lstrip().startswith("#") for line in lines[earlier[-1] : index]):
            return Unreadable(ODD_SPACE, earlier[-1])
        message += f" (line {earlier[0]} has a no-break space, which YAML does not read as a space)"
    return Unreadable(f"{message}; {next(causes, 'check the indentation, quotes and brackets')}", index + 1)


class _Composer:
    """Builds nodes from the parser's events. An alias is weighed, never copied, so a bomb is refused unexploded."""

    def __init__(self, stream: Iterator[Any]) -> None:
        self._stream = stream
        self._anchors: dict[str, tuple[DocumentNode, int]] = {}
        self._weight = 0
        self._aliased = 0

    def document(self) -> DocumentNode:
        starts = (event for event in self._stream if type(event) is events.DocumentStartEvent)
        roots = (self._node(next(self._stream), depth=1) for _ in starts)
        filled = (root for root in roots if root.value is not None)
        first = next(filled, DocumentNode(None, 1))
        if second := next(filled, None):
            raise Unreadable('a second document starts here: remove the "---", or split the file', second.line)
        return first

    def _node(self, event: Any, depth: int) -> DocumentNode:
        line = event.start_mark.line + 1
        if type(event) is events.AliasEvent:
            return self._alias(cast(Any, event).anchor, line)
        if event.tag and event.tag not in _STANDARD_TAGS:
            raise Unreadable(f'YAML reads "{event.tag}" as a tag: put a value that starts with ! in quotes', line)
        before = self._weight
        self._weight += _NODE_BYTES
        node = self._scalar(event, line) if hasattr(event, "value") else self._collection(event, line, depth)
        if event.anchor:
            self._anchors[event.anchor] = node, self._weight - before
        return node

    def _scalar(self, event: Any, line: int) -> DocumentNode:
        self._weight += len(event.value)
        is_text = event.style or (event.tag or "").endswith(":str")
        return quoted(event.value, line) if is_text else plain(event.value, line)

    def _collection(self, start: Any, line: int, depth: int) -> DocumentNode:
        if depth > MAX_NESTING:
            raise Unreadable(TOO_DEEP, line)
        members: list[DocumentNode] = []
        while not isinstance(event := next(self._stream), events.CollectionEndEvent):
            members.append(self._node(event, depth + 1))
        return DocumentNode(members if isinstance(start, events.SequenceStartEvent) else _mapping(members), line)

    def _alias(self, name: str, line: int) -> DocumentNode:
        if name not in self._anchors:
            raise Unreadable(f'no anchor "&{name}" ends before this alias: put text that starts with * in quotes', line)
        node, weight = self._anchors[name]
        self._weight += weight
        self._aliased += weight
        if self._aliased > MAX_DOCUMENT_BYTES:
            raise Unreadable(f"aliases expand to more than {MAX_DOCUMENT_BYTES // MB} MB: repeat less", line)
        return DocumentNode(node.value, line, node.spelling)


def _mapping(members: list[DocumentNode]) -> dict[str, DocumentNode]:
    own: dict[str, DocumentNode] = {}
    merged: dict[str, DocumentNode] = {}
    for key, node in zip(members[::2], members[1::2], strict=True):
        if type(key.value) in (dict, list):
            raise Unreadable(_QUOTE_REFERENCE if type(key.value) is dict else "a key must be text", key.line)
        if key.spelling != "<<":
            add_entry(own, str(key.value) if key.spelling is None else key.spelling, key.line, node)
            continue
        bases: Any = node.value
        for base in cast(list[Any], bases if isinstance(bases, list) else [node]):
            if base.value.__class__ is not dict:
                raise Unreadable("<< merges a mapping or a list of mappings, as in <<: *defaults", key.line)
            merged = {**base.value, **merged}
    return merged | own
