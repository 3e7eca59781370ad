"""Keeps Temporal Schedules in step with a configuration's `schedules` and its specialists' `every`."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import timedelta
from pathlib import Path
from urllib.parse import quote

from temporalio import client as temporal
from temporalio.service import RPCError, RPCStatusCode

from ..activities.runs.resolved_agent import ResolvedAgent
from ..activities.runtime.resources import WorkerResources
from ..core.base.data import Frozen
from ..core.base.errors import Invalid, JalonError
from ..core.config.schedules import Schedule
from ..core.config.settings import Options
from ..core.contracts.specialists import RefreshRequest
from ..core.contracts.workflows import REFRESH, RUN, TASK_TIMEOUT, RunRequest
from ..core.plans.reading import parse_plan
from ..core.runs.requests import check_sizes
from ..core.specialists.profiles import Profile
from ..workflows.engine.payloads import payload
from .configuration import read_text

_CATCH_UP = timedelta(days=1)
"""A run that fell due while the server was down starts late by at most this much."""
_OVERLAPS = {
    "skip": temporal.ScheduleOverlapPolicy.SKIP,
    "queue": temporal.ScheduleOverlapPolicy.BUFFER_ONE,
    "allow": temporal.ScheduleOverlapPolicy.ALLOW_ALL,
}


@dataclass(frozen=True)
class _WantedSchedule:
    name: str
    workflow: str
    request: Frozen
    spec: temporal.ScheduleSpec
    overlap: str = "skip"


async def keep_in_step(
    client: temporal.Client, task_queue: str, resources: WorkerResources, schedules: Mapping[str, Schedule]
) -> list[str]:
    """Creates, updates and removes the task queue's schedules, and gives their ids. It touches no other schedule."""
    prefix = f"jalon/{quote(task_queue, safe='')}/"
    wanted = {f"{prefix}run/{name}": await _run(resources, name, schedule) for name, schedule in schedules.items()}
    wanted |= {f"{prefix}refresh/{each.name}": _refresh(each) for each in resources.panel.profiles if each.every}
    try:
        for id, each in wanted.items():
            await _put(client, id, each, task_queue)
        listed = [each.id async for each in await client.list_schedules()]
        await _remove(client, (id for id in listed if id.startswith(prefix) and id not in wanted))
    except RPCError as error:
        raise JalonError(f"cannot keep Temporal's schedules in step: {error.message}") from None
    return list(wanted)


async def _run(resources: WorkerResources, name: str, schedule: Schedule) -> _WantedSchedule:
    """Checked now, since nobody will be watching when it runs."""
    try:
        plan = parse_plan(read_text(Path(schedule.plan)), schedule.plan) if schedule.plan else None
        resolved = await ResolvedAgent.of(resources, schedule.agent, Options(), plan)
        if plan and (problems := resolved.check(resources, plan, schedule.inputs).problems):
            raise Invalid(problems)
        if not (plan or resolved.models.keys() & {"planner", "direct"}):
            raise JalonError("a request needs a model: set `model`, or give a `plan`")
        written = plan and plan.model_dump(mode="json", exclude_defaults=True)
        request = RunRequest(request=schedule.request, plan=written, agent=schedule.agent, inputs=schedule.inputs)
        check_sizes(request)
    except JalonError as error:
        raise JalonError(f'schedule "{name}": {error}') from None
    spec = temporal.ScheduleSpec(cron_expressions=[schedule.cron], time_zone_name=schedule.timezone)
    return _WantedSchedule(name, RUN, request, spec, schedule.overlap)


def _refresh(profile: Profile) -> _WantedSchedule:
    assert profile.every
    spec = temporal.ScheduleSpec(intervals=[temporal.ScheduleIntervalSpec(every=profile.every)])
    return _WantedSchedule(f"refresh-{profile.name}", REFRESH, RefreshRequest(agent=profile.name), spec)


async def _put(client: temporal.Client, id: str, wanted: _WantedSchedule, task_queue: str) -> None:
    schedule = temporal.Schedule(
        action=temporal.ScheduleActionStartWorkflow(
            wanted.workflow,
            payload(wanted.request),
            id=f"{task_queue}-{wanted.name}",  # Temporal adds the time
            task_queue=task_queue,
            task_timeout=TASK_TIMEOUT,
        ),
        spec=wanted.spec,
        policy=temporal.SchedulePolicy(overlap=_OVERLAPS[wanted.overlap], catchup_window=_CATCH_UP),
    )

    def updated(old: temporal.ScheduleUpdateInput) -> temporal.ScheduleUpdate:
        """One that a person paused stays paused."""
        return temporal.ScheduleUpdate(replace(schedule, state=old.description.schedule.state))

    try:
        try:
            await client.create_schedule(id, schedule, trigger_immediately=wanted.workflow == REFRESH)
        except temporal.ScheduleAlreadyRunningError:
            await client.get_schedule_handle(id).update(updated)
    except RPCError as error:
        if error.status != RPCStatusCode.INVALID_ARGUMENT:
            raise
        advice = 'Check its `cron`, as in "30 2 * * *", and its `timezone`, as in "Europe/Paris"'
        raise JalonError(f'schedule "{wanted.name}": Temporal refuses it ({error.message}). {advice}') from None


async def _remove(client: temporal.Client, ids: Iterable[str]) -> None:
    for id in ids:
        try:
            await client.get_schedule_handle(id).delete()
        except RPCError as error:
            if error.status != RPCStatusCode.NOT_FOUND:  # another worker was first
                raise
