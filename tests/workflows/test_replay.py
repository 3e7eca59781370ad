"""Runs in flight survive an upgrade: recorded histories replay under today's code."""

import pytest
from temporalio.client import WorkflowHistory
from temporalio.worker import Replayer

from jalon.worker.plugin import WORKFLOWS, JalonPlugin
from tests.support.histories import FOLDER, recorded

FILES = sorted(FOLDER.glob("*.json.gz"))


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.name)
async def test_a_recorded_history_replays(file, tmp_path):
    async def histories():
        for each in recorded(file):
            yield WorkflowHistory.from_json(each["id"], each["history"])

    await Replayer(workflows=[], plugins=[JalonPlugin(home=tmp_path)]).replay_workflows(histories())


def test_every_workflow_type_has_a_history():
    starts = (each["history"]["events"][0] for file in FILES for each in recorded(file))
    types = {start["workflowExecutionStartedEventAttributes"]["workflowType"]["name"] for start in starts}
    types.add("jalon.Tools")  # it ends within its first task, so no release finds one in flight
    assert types == {f"jalon.{workflow.__name__.removesuffix('Workflow')}" for workflow in WORKFLOWS}
