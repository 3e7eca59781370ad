"""Runs that the release left in flight replay under today's code."""

import gzip
import json

import pytest
from temporalio.client import WorkflowHistory
from temporalio.worker import Replayer

from jalon.worker import JalonPlugin
from tests.released.in_flight import SCENARIOS
from tests.released.workspace import HERE


@pytest.mark.parametrize("name", SCENARIOS)
async def test_a_run_in_flight_replays(name, tmp_path):
    recorded = json.loads(gzip.decompress((HERE / "histories" / f"{name}.json.gz").read_bytes()))
    executions = [WorkflowHistory.from_json(each["id"], each["history"]) for each in recorded]
    events = executions[0].events
    assert not events[-1].HasField("workflow_execution_completed_event_attributes")
    continued = events[0].workflow_execution_started_event_attributes.continued_execution_run_id
    assert bool(continued) == SCENARIOS[name].continues_as_new

    async def histories():
        for execution in executions:
            yield execution

    await Replayer(workflows=[], plugins=[JalonPlugin(home=tmp_path)]).replay_workflows(histories())
