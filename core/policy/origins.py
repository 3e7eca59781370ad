"""Where the untrusted parts of a run's values came from. A value with no origins is trusted.

A value has the origins of all that it was made from: its references, the arguments of the call that returned it, the
choice to make that call, and everything that the model which wrote it had seen.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Literal, NamedTuple, TypeAlias

from ..approvals.ask_user import ASK_USER
from ..base.data import Frozen
from ..base.paths import shortened
from ..base.tools import Traits
from ..base.values import Value
from ..plans.compiled import Node, Use, Uses
from ..plans.expressions import INPUT
from ..runs.calls import Outcome
from ..waits.tools import WAIT_FOR_EVENT, is_wait
from ..waits.wait import event_origin
from .trust import is_checked, is_sensitive, is_trusted
from .uses import ANY, SHAPE

Origins: TypeAlias = tuple[str, ...]
"""Each in words, such as "the note of step order"."""
Author: TypeAlias = Literal["supplied", "planner", "cache", "edit", "turn"]

CHOICE = ""
"""Stands among a call's arguments for the choice to make it."""
BY_MODEL = "*"
"""And this for the arguments that are left to a model."""
_KEPT = 5
"""Origins of one value. One is enough to decide, and a person reads no more than a few."""
_NULL = Value.of(None).digest


class Untrusted(Frozen):
    """What a run was given that it must not trust."""

    request: Origins = ()
    inputs: tuple[str, ...] = ()
    plan: Origins = ()
    """Of a supplied plan or call."""


class SavedOrigins(Frozen):
    """What an `OriginTracker` knows, for a retry to go on from."""

    told: Origins = ()
    returned: Origins = ()
    written: Origins = ()
    authors: dict[str, Origins] = {}
    outputs: dict[str, Origins] = {}
    empty: tuple[str, ...] = ()
    """The steps whose outputs have nothing of a tool's."""


def joined(*parts: Iterable[str]) -> Origins:
    return tuple(islice(dict.fromkeys(origin for part in parts for origin in part), _KEPT))


class _Output(NamedTuple):
    origins: Origins
    """Of all of it."""
    tool: Traits | None
    """The tool that returned it, whose declaration says which of its parts have an origin of their own."""


class OriginTracker:
    def __init__(self, given: Untrusted, tools: Mapping[str, Traits], *, hides: bool = False) -> None:
        self.given = given
        self._tools = tools
        self._hides = hides
        self._told: Origins = ()
        """Of what other agents have said."""
        self._returned: Origins = ()
        """Of every output and error so far."""
        self._written: Origins = ()
        """Of every plan and turn so far."""
        self._authors: dict[str, Origins] = {}
        """By step: of the model that wrote it."""
        self._by_fingerprint: dict[str, Origins] = {}
        self._outputs: dict[str, _Output] = {}
        """By step. One that has not finished has those that it will have at least."""

    @property
    def everything(self) -> Origins:
        """Of all that has entered the run, and so of a turn, a verdict or an answer."""
        return joined(self._returned, self._told, self.given.request, self._of_inputs(()), self._written)

    def hear(self, origins: Origins) -> None:
        self._told = joined(self._told, origins)

    def read(self, origins: Origins) -> None:
        """Of data that is hidden from a planner as outputs are."""
        self._returned = joined(self._returned, origins)

    def failed(self) -> None:
        """The reason may quote an input, though no step has read it: the plan's result can fail too."""
        self.read(self._of_inputs(()))

    def criticised(self) -> None:
        """The critic has seen everything, and the planner reads its words."""
        self._written = self.everything

    def follow(self, author: Author, nodes: Iterable[Node]) -> None:
        """Takes the steps, in level order, that a new revision or turn has yet to run."""
        seen = self._seen_by(author)
        self._written = joined(self._written, seen)
        for node in nodes:
            # Whatever a person leaves of a step is still the model's, so an edit makes nothing trusted.
            origins = self._by_fingerprint.get(node.fingerprint, self._written) if author == "edit" else seen
            self._authors[node.id] = self._by_fingerprint[node.fingerprint] = origins
            self._outputs[node.id] = _Output(self._of_output(node), self._returner(node))

    def finish(self, node: Node, outcome: Outcome) -> None:
        earlier = self._outputs[node.id].origins if node.each else ()  # of its items
        origins, tool = joined(self._brought_by(node, outcome), self._of_output(node), earlier), self._returner(node)
        if node.tool == ASK_USER.name and tool is None and outcome.output and not node.each:
            origins = ()  # a person said it
        if not node.each and (outcome.output is None or outcome.output.digest == _NULL):
            tool = None
        self._outputs[node.id] = _Output(origins, tool)
        self.read(self.of_use((node.id,)))

    def saved(self) -> SavedOrigins:
        return SavedOrigins(
            told=self._told,
            returned=self._returned,
            written=self._written,
            authors=self._authors,
            outputs={step: each.origins for step, each in self._outputs.items()},
            empty=tuple(step for step, each in self._outputs.items() if each.tool is None),
        )

    def restore(self, saved: SavedOrigins, finished: Iterable[Node], ahead: Sequence[Node]) -> None:
        """Each step that is still `ahead` has the author that it had."""
        self.hear(saved.told)  # beside those of its thread's history, which may have grown
        self.read(saved.returned)
        self._written = saved.written
        self._authors, empty = dict(saved.authors), set(saved.empty)
        for node in finished:
            # A step that a later revision replaced is under another name, and a tool may be gone.
            tool = None if node.id in empty else self._tools.get(node.tool or "") or Traits(name=node.tool or "")
            self._outputs[node.id] = _Output(saved.outputs.get(node.id, self.everything), tool)
        for node in ahead:
            earlier = self._by_fingerprint.get(node.fingerprint, ())
            self._by_fingerprint[node.fingerprint] = joined(earlier, saved.authors.get(node.id, ()))
        self.follow("edit", ahead)

    def of_arguments(self, node: Node) -> dict[str, Origins]:
        """By argument, with CHOICE and BY_MODEL."""
        uses, author = node.uses or Uses(), self._authors[node.id]
        found = {name: joined(*map(self.of_use, each), author) for name, each in uses.args.items()}
        if uses.model is not None:
            found[BY_MODEL] = joined(*map(self.of_use, uses.model), self.given.request, self._told, self._written)
        return found | {CHOICE: joined(*map(self.of_use, uses.choice), author)}

    def of_call(self, node: Node) -> Origins:
        return joined(*self.of_arguments(node).values())

    def steering(self, node: Node) -> dict[str, Origins]:
        """The untrusted origins of the choice to make a write or an outward read, and of its sensitive arguments."""
        tool = self._tools.get(node.tool or "")
        if tool is None or not is_checked(tool):
            return {}
        given = (node.uses or Uses()).args
        left_to_model = tool.sensitive is None or any(name not in given for name in tool.sensitive)
        counts = {CHOICE: True, BY_MODEL: left_to_model}
        found = self.of_arguments(node).items()
        return {name: origins for name, origins in found if origins and counts.get(name, is_sensitive(tool, name))}

    def in_words(self, node: Node) -> dict[str, str]:
        """Where each sensitive argument that the step gives comes from, trusted or not."""
        tool, uses, untrusted = self._tools.get(node.tool or ""), node.uses or Uses(), self.of_arguments(node)
        return {
            name: ", ".join(untrusted[name] or joined(map(in_words, each)) or ["the plan"])
            for name, each in uses.args.items()
            if tool and is_sensitive(tool, name)
        }

    def of_use(self, use: Use) -> Origins:
        step, *path = use
        if step == INPUT:
            return self._of_inputs(tuple(path[:1]))
        origins, tool = self._outputs[step]
        if tool is None or is_trusted(tool, tuple(path)):
            return origins
        return joined([in_words(use)], origins)

    def of_whole(self, step: str) -> Origins:
        """Those that every part of a step's output has, whatever its tool declares."""
        return self._outputs[step].origins if step in self._outputs else self.everything

    def _of_inputs(self, names: tuple[str, ...]) -> Origins:
        whole = not names or names[0] in (SHAPE, ANY)
        return joined(f"the input {name}" for name in self.given.inputs if whole or name in names)

    def _seen_by(self, author: Author) -> Origins:
        match author:
            case "supplied":
                return self.given.plan
            case "edit":
                return ()
            case "turn":
                return self.everything
            case "planner" | "cache":  # it is shown the earlier plan, and of the inputs only their types
                return joined(() if self._hides else self._returned, self._told, self.given.request, self._written)

    def _of_output(self, node: Node) -> Origins:
        """Those that it has whatever it turns out to be."""
        is_event = node.tool == WAIT_FOR_EVENT.name and is_wait(self._tools.get(WAIT_FOR_EVENT.name))
        return joined([event_origin(node.id)] if is_event else (), self.of_call(node))

    def _returner(self, node: Node) -> Traits | None:
        tool = self._tools.get(node.tool or "")
        return None if tool is None or tool.in_workflow else tool

    def _brought_by(self, node: Node, outcome: Outcome) -> Origins:
        """What an outcome brings besides a tool's output."""
        if outcome.origins is not None:
            return outcome.origins
        tool = self._tools.get(node.tool or "")
        if tool and tool.from_model and outcome.called:
            return (f"the answer that step {node.id} got from another agent",)
        if outcome.error is None or outcome.refused_by or outcome.status == "skipped":
            return ()
        if node.tool and (outcome.called or outcome.args):
            return (f"the error of step {node.id}",)
        return joined(*(self.of_use((name,)) for name in node.sources))  # the engine's own errors quote their data


def in_words(use: Use) -> str:
    step, *path = (key for key in use if key != SHAPE)
    if step == INPUT:
        return f"the input {path[0]}" if path else "the inputs"
    return f"the {shortened('.'.join(path)) or 'output'} of step {step}"
