"""The order in which a plan's steps run."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby

from ..base.tools import Traits
from .compiled import Node

MAX_FUSED = 250
"""Quick reads in one activity, whose outcomes must fit in one payload."""


@dataclass(frozen=True)
class Group:
    """Steps that are under way together. A group starts when the one before it has finished.

    Its waves run in turn, and within a wave a step starts as soon as those that it comes after have finished.
    Anything but a read is alone in its group.
    """

    waves: tuple[tuple[Node, ...], ...]
    fused: bool = False
    """All are quick reads, to be made by one activity. Only such a group has more than one wave."""

    @property
    def nodes(self) -> list[Node]:
        return [node for wave in self.waves for node in wave]


def schedule(
    nodes: Iterable[Node],
    tools: Mapping[str, Traits],
    *,
    eager: bool = False,
    may_fuse: Callable[[Node], bool] = lambda _: True,
) -> Iterator[Group]:
    """`may_fuse` says whether a quick read is authorised whatever its arguments."""
    reading = {name for name, tool in tools.items() if tool.read_only}
    unattended = {name for name, tool in tools.items() if tool.quick and not tool.confirm}

    def reads(wave: tuple[Node, ...]) -> bool:
        return all(node.tool in reading for node in wave)

    def quick(wave: tuple[Node, ...]) -> bool:
        return all(node.plain and node.tool in unattended and may_fuse(node) for node in wave)

    waves: list[tuple[Node, ...]] = []
    for _, members in groupby(nodes, key=lambda node: node.level):
        level = tuple(members)
        waves += [level] if reads(level) else [(node,) for node in level]
    if eager:
        stretches = ((joins, list(stretch)) for joins, stretch in groupby(waves, key=reads))
        waves = [wave for joins, stretch in stretches for wave in ([_joined(stretch)] if joins else stretch)]
    for fusable, stretch in groupby(waves, key=quick):
        neighbours = list(stretch)
        yield from _fuse(neighbours) if fusable else (Group((wave,)) for wave in neighbours)


def _joined(waves: list[tuple[Node, ...]]) -> tuple[Node, ...]:
    return tuple(node for wave in waves for node in wave)


def _fuse(waves: Iterable[tuple[Node, ...]]) -> Iterator[Group]:
    numbered = [(number, node) for number, wave in enumerate(waves) for node in wave]
    for start in range(0, len(numbered), MAX_FUSED):
        batch = groupby(numbered[start : start + MAX_FUSED], key=lambda pair: pair[0])
        yield Group(tuple(tuple(node for _, node in wave) for _, wave in batch), fused=True)
