"""What a plan's calls would need, worked out with no server and no store."""

from ...core.approvals.shown import PlannedCall
from ...core.contracts.activities import Envelope
from ...core.contracts.workflows import RunRef, RunRequest
from ...core.kinds import AnyRunState
from ...core.plans.plan import Plan
from ...core.plans.revisions import lay_out
from ...core.policy.origins import Untrusted
from ...core.policy.uses import with_uses
from ...core.runs.activity_inputs import look_ahead
from ...core.runs.events import PlanRevised, Started
from ..runs.resolved_agent import ResolvedAgent
from ..runtime.context import ActivityContext
from ..runtime.resources import WorkerResources
from .steps_ahead import StepsAhead


async def foresee(resources: WorkerResources, request: RunRequest, plan: Plan) -> list[PlannedCall]:
    """Of a valid plan. It follows a real run's path, but saves nothing, and calls no tool and no hook."""
    run = RunRef(id="check", root="check", origin="", context=request.context)
    context = ActivityContext(resources, Envelope(run=run, execution=""), None)
    resolved = await ResolvedAgent.of(resources, request.agent, request.options, plan)
    untrusted = Untrusted(request=("the request",) * ("request" in request.untrusted), inputs=request.untrusted)
    started = Started(
        run=run.id, inputs=context.keep(request.inputs), untrusted=untrusted, setup=await resolved.setup(context)
    )
    outline, layout = lay_out(plan, resolved.tools, context.keep, None, {})
    state = AnyRunState(
        run.id, [started, PlanRevised(origin="supplied", outline=with_uses(outline, plan), layout=layout)]
    )
    steps = await StepsAhead.of(context, task := look_ahead(state, state.nodes, {}))
    return [ahead.call for wanted in task.steps async for ahead in steps.calls(wanted)]
