"""The run that a retry goes on from, and the request that the two share."""

from dataclasses import dataclass
from typing import TypeVar

from ...core.base.data import JsonObject
from ...core.base.errors import JalonError
from ...core.config.policy import Policy
from ...core.config.settings import Agent, Options
from ...core.contracts.workflows import Request, RunRequest
from ...core.kinds import AnyRunState
from ...core.retries.links import RetryOf, retry_id
from ...core.retries.refusals import stands_in, why_not
from ...core.runs.events import Requester, Started
from ..coordination.doubts import is_over
from ..runtime.context import ActivityContext, blocking

R = TypeVar("R", bound=Request)
_SET_BY_PLANS = {"gate", "on_failure", "eager"}


@dataclass(frozen=True)
class EarlierRun:
    context: ActivityContext
    state: AnyRunState

    @classmethod
    async def of(cls, context: ActivityContext, link: RetryOf) -> "EarlierRun":
        """Raises JalonError if it cannot be retried."""
        if context.run.id != (expected := retry_id(link.run)):  # two retries of one run would both make what is left
            raise JalonError(f'the retry of "{link.run}" must have the id "{expected}"')
        run: str | None = link.run
        while True:
            state = await context.state(run)
            if not state.started.at:
                raise JalonError(f'the store has no run "{run}": give this worker the store that it was kept in')
            if not await is_over(context, state.id):
                raise JalonError(f'run "{run}" has not ended: wait for it, or cancel it first')
            if not (run := stands_in(state)):
                break
        if reason := why_not(state, link.from_step):
            raise JalonError(reason)
        return cls(context, state)

    async def request(self, given: R) -> R:
        """All that the first run was asked, with the budget that the retry is given laid over its own."""
        context, started = self.context, self.state.started
        if (kind := "run" if isinstance(given, RunRequest) else "crew") != started.kind:
            raise JalonError(f'"{started.run}" is a {started.kind}, and cannot be retried as a {kind}')
        if given.options.model_fields_set - {"budget"}:
            raise JalonError("a retry keeps the options of its run, and can only be given another budget")
        assert started.asked
        asked: JsonObject = await context.load(started.asked)
        asked |= {"inputs": await context.load(started.inputs), "retry": given.retry, "trace": given.trace}
        if isinstance(given, RunRequest):
            asked |= {"request": await context.load(started.request), "agent": started.setup.agent}
            asked["options"] |= started.setup.options.model_dump(include=_SET_BY_PLANS)
        request = type(given).model_validate(asked)
        budget = Agent(budget=request.options.budget).given(given.options).budget
        return request.model_copy(update={"options": Options(**asked["options"] | {"budget": budget})})

    @property
    def requester(self) -> Requester | None:
        """The work is still theirs, so they cannot get to approve it by having somebody else retry it."""
        first = self.state.started.requester
        return first and first.model_copy(update={"run": first.run or self.state.id})

    async def policies(self) -> tuple[Policy, ...]:
        return (await self.context.brief(self.state.setup.brief)).policies


async def first_run(context: ActivityContext, link: RetryOf) -> str:
    """Of a chain of retries."""
    while True:
        (first,) = await blocking(context.store.journal.events, link.run, 0, 1)
        if (earlier := Started.model_validate(first).retry) is None:
            return link.run
        link = earlier
