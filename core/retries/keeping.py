"""What a retry keeps of the run that it goes on from, and what it does again."""

from collections.abc import Collection
from dataclasses import dataclass

from ..runs.events import KeptStep, TurnTaken
from ..runs.state import RunState
from ..runs.steps import StepRecord
from ..tree.tools import SPAWN_AGENT


@dataclass(frozen=True)
class Kept:
    steps: tuple[KeptStep, ...]
    turns: tuple[TurnTaken, ...] = ()
    """In direct mode. The calls of the last that are not among the `steps` are made again."""
    plan: bool = False
    """The latest revision still leads to all that was asked. If not, the planner writes another."""
    stale: tuple[str, ...] = ()
    """The steps whose writes stand, although what they were made from is read again."""


def kept_of(old: RunState, from_step: str | None = None, lapsed: Collection[str] = ()) -> Kept:
    """`old` has every write settled. The `lapsed` steps took a result from another run, which has since undone it."""
    reopened = {*filter(None, [from_step]), *lapsed}
    outdated, standing = _outdated(old, reopened), {write.key for write in old.writes.standing}

    def keep(name: str, record: StepRecord) -> KeptStep | None:
        if name in reopened and record.node.each and outdated.isdisjoint(record.node.sources):
            return _unfinished_loop(record, standing)
        return _kept(old, record, name in outdated, standing)

    steps = {name: kept for name, record in old.steps.items() if (kept := keep(name, record))}
    if old.direct:
        turns = _turns(old, outdated)
        return Kept(tuple(steps[node.id] for turn in turns for node in turn.outline.nodes if node.id in steps), turns)
    redone = outdated - steps.keys()
    # A step of an earlier stage is in no plan that could make it again.
    lost = redone - {node.id for node in old.nodes} - {name for name in old.steps if _was_replaced(old, name)}
    plan = bool(old.revisions) and not (lost and "planner" in old.setup.models)
    stale = tuple(name for name, step in steps.items() if redone.intersection(step.node.sources))
    return Kept(tuple(step for step in steps.values() if plan or step.outcome), plan=plan, stale=stale)


def _was_replaced(old: RunState, name: str) -> bool:
    """A later revision took its id for another step."""
    return name.rpartition("@")[0] in old.steps


def _outdated(old: RunState, reopened: set[str]) -> set[str]:
    """The `reopened` steps, those whose work no longer stands, and all that come after any of them."""
    gone = {write.key for write in old.writes.made} - {write.key for write in old.writes.standing}
    own = {write.key for record in old.steps.values() for write in record.writes}
    children = old.tree.under(old.id)
    unfinished = any(
        each.start.how == "spawn" and not (each.end and each.end.status == "completed") for each in children
    )

    def has_lapsed(record: StepRecord) -> bool:
        tool = old.tool_of(record.node)
        if tool and tool.in_workflow and not tool.read_only:  # nothing records which child a step started
            return bool(gone - own) or (unfinished and tool.name == SPAWN_AGENT.name)
        return any(write.key in gone for write in record.writes)

    found = {name for name, record in old.steps.items() if name in reopened or has_lapsed(record)}
    followers: dict[str, list[str]] = {}
    for name, record in old.steps.items():
        for before in {*record.node.after, *record.node.sources}:
            followers.setdefault(before, []).append(name)
    waiting = list(found)
    while waiting:
        new = set(followers.get(waiting.pop(), ())) - found
        found |= new
        waiting += new
    return found


def _kept(old: RunState, record: StepRecord, outdated: bool, standing: set[str]) -> KeptStep | None:
    """A write that stands is kept whatever has changed before it: with other arguments, it would be made twice."""
    keys = tuple(write.key for write in record.writes if write.key in standing)
    stands = bool(keys) and len(keys) == len(record.writes) and record.status == "completed"
    # A denied write stops its plan, whatever its `on_error` says.
    denied = record.outcome and record.outcome.refused_by == "policy" and not old.direct
    if record.outcome and (stands or (record.readable and not outdated and not denied)):
        items = {item: outcome.light() for item, outcome in record.items.items()}
        return KeptStep(node=record.node, outcome=record.outcome.light(), items=items, writes=keys)
    return None if outdated else _unfinished_loop(record, standing)


def _unfinished_loop(record: StepRecord, standing: set[str]) -> KeptStep | None:
    """Its items are known again by their arguments, unless a model words those: it might do so differently."""
    keys = tuple(write.key for write in record.writes if write.key in standing)
    if not (keys and record.node.extracted) or len(keys) < len(record.writes):
        return None
    items = {item: outcome.light() for item, outcome in record.items.items() if outcome.status == "completed"}
    return KeptStep(node=record.node, items=items, writes=keys)


def _turns(old: RunState, outdated: set[str]) -> tuple[TurnTaken, ...]:
    """Up to the first that has a call to make again, since later ones rest on it. An answer is always given anew."""
    turns: list[TurnTaken] = []
    for turn in old.turns:
        turns.append(turn)
        if any(node.id in outdated for node in turn.outline.nodes):
            break
    while turns and not turns[-1].outline.nodes:
        turns.pop()
    return tuple(turns)


def what_people_said(old: RunState) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The words that a model should still know of, and those that it has yet to act on."""
    said = [each for each in old.setbacks if each.cause in ("rejection", "guidance")]
    due = [each.detail for each in said if each is old.setback] + old.guidance
    known = dict.fromkeys([*(each.detail for each in said), *old.messages])
    return tuple(text for text in known if text not in due), tuple(due)
