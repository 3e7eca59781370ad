"""Asking what a policy decides of a call, with no server."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from ...activities.calls.offline import foresee
from ...core.approvals.shown import PlannedCall
from ...core.base.data import JsonObject, to_json
from ...core.base.errors import Invalid, JalonError
from ...core.config.settings import Options, Tier
from ...core.contracts.workflows import RunRequest
from ...core.plans.plan import Plan, Step
from ...worker.plugin import JalonPlugin


def decide(
    tool: str,
    args: JsonObject,
    *,
    config: Path | str | None = None,
    agent: str | None = None,
    context: JsonObject | None = None,
    tier: Tier | None = None,
    earlier: Sequence[JsonObject] = (),
    untrusted: Sequence[str] = (),
    **plugin: Any,
) -> PlannedCall:
    """The call as a run would judge it: look at its `decision`, `rule` and `why`. The tool is not called.

    `earlier` has the arguments of the same tool's earlier calls, and `untrusted` names the arguments that came from
    outside. `plugin` are the arguments of `JalonPlugin`, such as `tools` and `policy`.
    """
    if unknown := [name for name in untrusted if name not in args]:
        raise JalonError(f'"{unknown[0]}" cannot be marked as untrusted: name an argument that is given')
    # The values go through inputs, so that braces in them are only text.
    before = ({name: f"{{{{input._earlier[{n}].{to_json(name)}}}}}" for name in each} for n, each in enumerate(earlier))
    calls = (*before, {name: f"{{{{input.{to_json(name)}}}}}" for name in args})
    plan = Plan(steps=tuple(Step(id=f"call{n}", tool=tool, args=each) for n, each in enumerate(calls, 1)))
    options, inputs = Options(tier=tier) if tier else Options(), {"_earlier": list(earlier), **args}
    request = RunRequest(agent=agent, inputs=inputs, context=context or {}, options=options, untrusted=tuple(untrusted))

    async def judge() -> PlannedCall:
        made = JalonPlugin.from_config(config, **plugin) if config else JalonPlugin(**plugin)
        try:
            checked, _ = await made.check(plan, agent, inputs, options)
            if checked.problems:
                raise Invalid(checked.problems)
            *_, call = await foresee(made.resources, request, checked.plan)
        finally:
            await made.toolbox.close()
        if call.problem:
            raise JalonError(call.problem)
        return call

    with ThreadPoolExecutor(1) as thread:  # the test may be inside an event loop
        return thread.submit(asyncio.run, judge()).result()
