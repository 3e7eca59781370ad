"""What Temporal shows of a run: a small memo that needs no worker, and text made safe for its UI."""

import json
import re
from itertools import islice

from ..approvals.gates import GateKind
from ..base.data import Frozen, Json, clip
from ..runs.events import Status
from ..runs.state import RunState
from ..waits.wait import Wait

MEMO_KEY = "jalon"
MAX_SUMMARY = 80
"""Characters, of up to 4 bytes each. The server takes 400 bytes."""

_ESCAPES = {ord(sign): f"\\{sign}" for sign in "\\`*_{}[]<>()#+!|~&:.$-"}
"""Those that the UI lets a backslash escape. Before any other sign, it would show the backslash."""
_LOOK_ALIKES = str.maketrans("\\`*~<$", "⧵'∗∼‹＄")
_LONE_UNDERSCORE = re.compile(r"(?<![^\W_])_|_(?![^\W_])")
_JOINED = re.compile(r"^(?=[^\w]|\d+[.)])|(?<=\])(?=[(:\[])|(?<=[@&:])(?=\S)|(?<=www)(?=\.)", re.IGNORECASE)
"""Where a heading, a list, a link, an entity or an emoji's name would begin."""
_LINE_END = re.compile(r"\r?\n")
_RETURN = " ↵ "


class OpenGate(Frozen):
    id: str
    kind: GateKind
    signal: str
    input: dict[str, str]


class Memo(Frozen):
    status: Status
    root: str | None = None
    agent: str = ""
    request: str = ""
    gates: tuple[OpenGate, ...] = ()
    waits: tuple[Wait, ...] = ()
    notice: str | None = None


def memo_of(state: RunState, notice: str | None) -> Memo:
    gates = [OpenGate(id=g.id, kind=g.kind, signal=g.reply[0], input=g.reply[1]) for g in state.gates.values()]
    return Memo(
        status=state.status,
        root=state.started.root,
        agent=state.setup.agent,
        request=state.started.title,
        gates=tuple(gates[:50]),
        waits=tuple(
            each.model_copy(update={"until": each.until and clip(each.until, 200)})
            for each in islice(state.waits.open.values(), 10)
        ),
        notice=notice,
    )


def title_of(text: str) -> str:
    return clip(" ".join(text[:1000].split()), 120)


def visible(text: str) -> str:
    """Spells out control and invisible characters, with which text could redraw or reorder what is around it."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def _on_one_line(text: str) -> str:
    return visible(_LINE_END.sub(_RETURN, text).replace("\t", " ").replace("\xa0", " "))


def plain(text: str, limit: int = 400) -> str:
    """Text that stays text in Markdown, on one line."""
    return _on_one_line(clip(text, limit)).translate(_ESCAPES)


def code(data: Json, limit: int = 400) -> str:
    """A value as a code span, in which nothing needs escaping: its fence is longer than any run of backticks in it."""
    text = data if isinstance(data, str) and data.strip() else json.dumps(data, ensure_ascii=False)
    if text is not data:
        text = re.sub(r"\\.", lambda escape: _RETURN if escape[0] == r"\n" else escape[0], text)
    text = _on_one_line(clip(text, limit))
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}"


def summary_of(*parts: str) -> str:
    """The UI reads a summary as Markdown in one place and as plain text in another, which would show an escape.

    So a sign that Markdown acts on gives way to its look-alike, or is parted from the next by an invisible joiner.
    """
    text = _LONE_UNDERSCORE.sub("＿", _on_one_line(clip(" · ".join(parts), MAX_SUMMARY))).translate(_LOOK_ALIKES)
    return clip(_JOINED.sub("\N{WORD JOINER}", text), MAX_SUMMARY)
