"""A valid plan, made into what a run follows and what its gate shows."""

from collections.abc import Callable, Mapping
from typing import TypeAlias

from ..base.data import Json
from ..base.tools import ToolSpec
from ..base.values import Value
from .compiled import CompiledPlan, Layout, Node, changes, nodes_of, turn_nodes
from .plan import Plan
from .reading import plan_data
from .references import ITEM, names_in

Keeper: TypeAlias = Callable[[Json], Value]


def lay_out(
    plan: Plan, tools: Mapping[str, ToolSpec], keep: Keeper, before: Plan | None, finished: Mapping[str, Node]
) -> tuple[CompiledPlan, Value]:
    data, nodes = plan_data(plan), tuple(nodes_of(plan, tools, finished))
    levels: dict[int, list[str]] = {}
    for node in nodes:
        levels.setdefault(node.level, []).append(node.id)
    outline = CompiledPlan(
        plan=keep(data),
        nodes=nodes,
        last=plan.steps[-1].id if plan.steps else None,
        result_sources=None if plan.result is None else tuple(sorted(names_in(plan.result) - {ITEM})),
        continues=plan.continues,
    )
    layout = Layout(
        plan=data,
        levels=tuple(map(tuple, levels.values())),
        writes=tuple(node.id for node in nodes if node.tool and tools[node.tool].writes),
        changes=tuple(changes(before, plan, finished)) if before else (),
    )
    return outline, keep(layout.model_dump(mode="json"))


def turn_outline(calls: Plan, tools: Mapping[str, ToolSpec], keep: Keeper) -> CompiledPlan:
    nodes = tuple(turn_nodes(calls, tools))
    return CompiledPlan(plan=keep(plan_data(calls)).reference(), nodes=nodes, continues=bool(nodes), literal=True)
