"""Reads JSON, with the comments and trailing commas that editors allow."""

import json
import re
from collections.abc import Iterator

from ..base.limits import MAX_NESTING
from .nodes import TOO_DEEP, DocumentNode, Unreadable, add_entry, plain, quoted

_STRING = r'"(?:[^"\\\n]++|\\.)*+"'
_COMMENT = re.compile(rf'({_STRING}|".*)|//.*|/\*[\s\S]*?(?:\*/|\Z)')
_LAST_COMMA = re.compile(rf'({_STRING}|".*)|,(?=\s*[\]}}])')
_TOKEN = re.compile(rf"{_STRING}|[\[\]{{}}\n]|[^\s,:\[\]{{}}]+")


class NotJson(Unreadable):
    pass


def read_json(text: str) -> DocumentNode:
    for extra in (_COMMENT, _LAST_COMMA):
        text = extra.sub(lambda match: match[1] or " " + "\n" * match[0].count("\n"), text)
    try:
        json.loads(text, parse_int=str)  # For its verdict and its messages: it keeps neither lines nor spellings.
    except json.JSONDecodeError as error:
        raise NotJson(
            f"not valid JSON: {error.msg.removesuffix(' at')} at column {error.colno}", error.lineno
        ) from None
    except RecursionError:
        raise Unreadable(TOO_DEEP) from None
    tokens = _tokens(text)
    return _node(*next(tokens), tokens, depth=1)


def _tokens(text: str) -> Iterator[tuple[str, int]]:
    line = 1
    for match in _TOKEN.finditer(text):
        if match[0] == "\n":
            line += 1
        else:
            yield match[0], line


def _node(token: str, line: int, tokens: Iterator[tuple[str, int]], depth: int) -> DocumentNode:
    if token not in ("[", "{"):
        return quoted(json.loads(token), line) if token.startswith('"') else plain(token, line)
    if depth > MAX_NESTING:
        raise Unreadable(TOO_DEEP, line)
    members: list[DocumentNode] = []
    while (following := next(tokens))[0] not in ("]", "}"):
        members.append(_node(*following, tokens, depth + 1))
    if token == "[":
        return DocumentNode(members, line)
    mapping: dict[str, DocumentNode] = {}
    for key, value in zip(members[::2], members[1::2], strict=True):
        add_entry(mapping, str(key.value), key.line, value)
    return DocumentNode(mapping, line)
