"""The inputs that a run really has, as against its plan's defaults."""

from ..base.data import JsonObject
from ..runs.state import RunState


def inputs_of(state: RunState, plan: JsonObject | None) -> JsonObject:
    """Large ones stand as their digest. They are often whole documents, which would crowd out the rest."""
    given = state.started.inputs
    return (plan or {}).get("inputs", {}) | given.data if given.inline else given.placeholder()


def with_real_inputs(plan: JsonObject | None, inputs: JsonObject) -> JsonObject | None:
    """A default that the run did not use would read as what it did."""
    if not plan or "inputs" not in plan:
        return plan
    return plan | {"inputs": {name: inputs.get(name, default) for name, default in plan["inputs"].items()}}
