"""A dry run makes the reads that it can, and only describes every other call."""

from ..approvals.authorize import to_confirm
from ..plans.compiled import Node
from ..runs.state import RunState


def runnable(state: RunState) -> list[Node]:
    """The unfinished steps that only read, need nobody, and have all that they refer to."""

    def can_run(node: Node) -> bool:
        tool = state.tool_of(node)
        reads = tool is None or (tool.read_only and not tool.in_workflow)
        ready = all(state.steps[name].readable for name in node.sources if name in state.steps)
        return reads and ready and not to_confirm(state, state.pending_calls(node))

    return [node for node in state.unfinished(state.nodes) if can_run(node)]
