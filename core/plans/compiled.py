"""The outline of a plan: all that a workflow needs in order to run it, and none of its arguments."""

from collections.abc import Iterator, Mapping
from typing import TypeAlias

from ..base.data import Flag, Frozen, JsonObject, digest_of
from ..base.tools import ToolSpec
from ..base.values import Value
from ..waits.polls import Poll, poll_of
from ..waits.tools import is_wait
from .filters import has_filter
from .graph import dependencies, depths
from .plan import Plan, Step
from .references import sources
from .validation import lacks_arguments

Use: TypeAlias = tuple[str, ...]
"""A step's id or "input", then the fields within it."""


class Uses(Frozen):
    """What a step is made from, for tracing origins."""

    args: dict[str, tuple[Use, ...]] = {}
    choice: tuple[Use, ...] = ()
    """What decides whether it is called, and how often."""
    model: tuple[Use, ...] | None = None
    """What a model reads, if one answers the step or fills in its arguments."""


class Node(Frozen):
    id: str
    tool: str | None = None
    level: int = 0
    sources: tuple[str, ...] = ()
    """The steps whose outputs it reads, and "input"."""
    after: tuple[str, ...] = ()
    """The steps of its own plan that must finish first."""
    fingerprint: str
    """Of what it does and of all that its arguments come from, but not of its id."""
    each: Flag = False
    conditional: Flag = False
    filters: Flag = False
    """One of its expressions has a filter, whose fields are checked before it runs."""
    extracted: Flag = False
    """A model fills in its arguments."""
    from_model: Flag = False
    """Some of what it reads or returns is a model's words, which nobody saw when the plan was approved."""
    tolerant: Flag = False
    poll: Poll | None = None
    uses: Uses | None = None
    """Only where origins are traced."""

    @property
    def plain(self) -> bool:
        """One tool call, whose arguments need only resolving."""
        return self.tool is not None and not (
            self.each or self.conditional or self.filters or self.extracted or self.poll
        )


class CompiledPlan(Frozen):
    plan: Value
    nodes: tuple[Node, ...]
    """In level order."""
    last: str | None = None
    result_sources: tuple[str, ...] | None = None
    """None if the plan names no result, which is then the output of the `last` step listed."""
    continues: Flag = False
    literal: Flag = False
    """The calls of a model's turn in direct mode, in which braces are only text."""


class Layout(Frozen):
    """A plan as a gate shows it."""

    plan: JsonObject
    levels: tuple[tuple[str, ...], ...]
    writes: tuple[str, ...]
    changes: tuple[str, ...] = ()


def nodes_of(plan: Plan, tools: Mapping[str, ToolSpec], earlier: Mapping[str, Node]) -> Iterator[Node]:
    """`earlier` holds the finished steps of former revisions, which this plan may read."""
    known, read = dict(earlier), {step.id: sources(step) for step in plan.steps}
    after = dependencies(plan, read)
    depth = depths(after)
    for step in sorted(plan.steps, key=lambda step: depth[step.id]):
        spec = tools.get(step.tool or "")
        extracted = spec is not None and lacks_arguments(step, spec)
        by_model = spec is None or extracted
        reads = tuple(dict.fromkeys(read[step.id] + step.depends_on)) if by_model else read[step.id]
        upstream = [known[name] for name in reads if name in known]
        does = (step.tool, step.args or {}, step.when, step.for_each, step.output, by_model and step.description)
        does += (step.until,) if step.until else ()
        fed = {node.id: node.fingerprint for node in upstream}, "input" in reads and plan.inputs
        known[step.id] = Node(
            id=step.id,
            tool=step.tool,
            level=depth[step.id],
            sources=reads,
            after=after[step.id],
            fingerprint=digest_of(does, *fed)[:16],
            each=step.for_each is not None,
            conditional=step.when is not None,
            filters=has_filter(step),
            extracted=extracted,
            from_model=by_model or bool(spec and spec.from_model) or any(node.from_model for node in upstream),
            tolerant=step.on_error == "continue",
            poll=poll_of(step),
        )
        yield known[step.id]


def turn_nodes(plan: Plan, tools: Mapping[str, ToolSpec]) -> Iterator[Node]:
    """A turn's calls run as the model listed them, neighbouring reads side by side. It is told of each failure."""
    level, reading = -1, False
    for step in plan.steps:
        reads = (spec := tools.get(step.tool or "")) is not None and spec.read_only and not is_wait(spec)
        level, reading = level + (not (reads and reading)), reads
        fingerprint = digest_of(step.tool, step.args)[:16]
        yield Node(id=step.id, tool=step.tool, level=level, fingerprint=fingerprint, from_model=True, tolerant=True)


def changes(before: Plan, after: Plan, finished: Mapping[str, Node]) -> Iterator[str]:
    """How a revision differs from the one before, a line for each step."""
    old, new = ({step.id: step for step in plan.steps} for plan in (before, after))
    for name, step in new.items():
        if name not in old:
            yield f"added {name} ({step.tool or 'model'})"
        elif fields := [key for key in Step.model_fields if getattr(step, key) != getattr(old[name], key)]:
            was = old[name].model_dump_json(include=set(fields))
            yield f"changed {name}: {', '.join(fields)} (was {was})"
    for name, step in old.items():
        if name not in new and name not in finished:
            yield f"removed {name} ({step.tool or 'model'})"
