"""What the release stored opens whole under today's code, and still serves."""

import gzip
import json
from uuid import uuid4

import pytest

from jalon.starter import Jalon
from jalon.starter.testing import ScriptedModel, play
from jalon.worker import JalonPlugin
from tests.released.workspace import HERE, effects, run_module, unpack_store

RELEASED = json.loads(gzip.decompress((HERE / "stored" / "answers.json.gz").read_bytes()))


@pytest.fixture(scope="module")
def today(tmp_path_factory):
    return json.loads(run_module("stored_answers", tmp_path_factory.mktemp("stored")))


def without_additions(new, old):
    if isinstance(new, dict) and isinstance(old, dict):
        return {name: without_additions(value, old[name]) for name, value in new.items() if name in old}
    if isinstance(new, list) and isinstance(old, list) and len(new) == len(old):
        return list(map(without_additions, new, old))
    return new


@pytest.mark.parametrize("command", RELEASED)
def test_a_command_says_all_that_the_release_said(command, today):
    assert without_additions(today[command], RELEASED[command]) == RELEASED[command]


def test_every_journal_and_the_export_verify(today):
    stored, exported = today["audit verify"], today["audit verify --file"]
    assert (stored["ok"], exported["ok"]) == (True, True)
    assert {each["id"] for each in today["list"]} < {each["run"] for each in stored["runs"]}
    assert all(each["complete"] for each in stored["runs"] + exported["runs"])
    statuses = {"completed", "failed", "rejected", "cancelled", "expired", "exhausted"}
    assert {each["status"] for each in today["list"]} == statuses


async def test_the_findings_serve_new_runs_and_a_plan_of_an_unknown_planner_does_not(client, tmp_path):
    folder = unpack_store(tmp_path)
    planner = ScriptedModel({"steps": [{"id": "pay", "tool": "pay", "args": {"to": "{{input.who}}"}}]})
    plugin = JalonPlugin.from_config(folder, models={"planner": planner}, keeps_schedules=False)
    jalon = Jalon(client, uuid4().hex, store=plugin.store)
    async with jalon.worker(plugin):
        report = await play(await jalon.start("Do job planned.", planning="always", inputs={"who": "cy"}), "approve")
        answer = await jalon.ask("Any helmets?")
    plugin.store.close()
    assert (report.status, report.cached) == ("completed", False)
    assert "14 helmets" in answer.answer
    assert effects(folder) == ["paid cy"]  # and the stock was not counted again
