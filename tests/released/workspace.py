"""A copy of the project in `project/`, with its scripted models, its worker and its command line."""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import asynccontextmanager
from pathlib import Path

from jalon.starter import Jalon
from jalon.starter.testing import ScriptedModel
from jalon.worker import JalonPlugin

HERE = Path(__file__).parent
ROOT = HERE.parents[1]


def step(id, tool, *after, **args):
    return {"id": id, "tool": tool, "args": args, "depends_on": list(after)}


def plan(*steps):
    return {"steps": list(steps)}


def create(folder):
    return shutil.copytree(HERE / "project", folder, ignore=shutil.ignore_patterns("__pycache__"), dirs_exist_ok=True)


def effects(folder):
    ledger = folder / "ledger.txt"
    return ledger.read_text().splitlines() if ledger.exists() else []


def environment(release=None):
    """It names nobody's server or store. With the `release`'s checkout, a folder named jalon, that one is imported."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("JALON_", "TEMPORAL_", "OTEL_"))}
    path = [release.parent, ROOT] if release else [ROOT]
    return kept | {"TEMPORAL_CONFIG_FILE": os.devnull, "PYTHONPATH": os.pathsep.join(map(str, path))}


def run_module(name, *arguments, release=None):
    """What one of this folder's modules prints, in a process of its own."""
    command = [sys.executable, "-m", f"tests.released.{name}", *map(str, arguments)]
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "text": True, "timeout": 170}
    return subprocess.run(command, env=environment(release), check=True, **options).stdout


def unpack_store(folder):
    """A project whose state folder is the one that the release left, less its private key."""
    create(folder)
    shutil.unpack_archive(HERE / "stored" / "state.tar.gz", folder / ".jalon", filter="data")
    return folder


@asynccontextmanager
async def working(folder):
    jalon = await Jalon.connect(folder)
    replies = {"planner": _plan, "direct": _turn, "critic": {"corrections": []}, "synthesis": _SYNTHESIS}
    models = {role: ScriptedModel(*[reply] * 200) for role, reply in replies.items()}
    try:
        async with jalon.worker(JalonPlugin.from_config(folder, store=jalon.store, models=models)):
            yield jalon
    finally:
        jalon.store.close()


# Each reply depends on the prompt alone, so that another process can take a run up at any point.

_SYNTHESIS = {"claims": [{"text": "There are 14.", "findings": ["sku:7"]}]}


def _job(prompt):
    return re.findall(r"Do job ([\w-]+)\.", prompt)[0]


def _plan(prompt):
    if (job := _job(prompt)) != "replan":
        return plan(step("pay", "pay", to="{{input.who}}"))
    first = step("first", "pay", to=job)
    if "there is no such thing" in prompt:
        return plan(first | {"id": "again"}, step("instead", "pay", "again", to="replan-instead"))
    return plan(first, step("abroad", "wire", "first", to=job), step("look", "missing", "abroad"))


def _turn(prompt):
    """The job's first call whose output is not yet in the prompt, or else the answer."""
    job = _job(prompt)
    aide = job.replace("-lead", "-aide")
    pay, wire = ("pay", {"to": job}, f"paid {job}"), ("wire", {"to": job}, f"wired {job}")
    calls = {
        "lead": [("delegate_work", {"agent": "aide", "task": f"Do job {aide}."}, f"{aide} is done"), pay],
        "aide": [pay, wire],
        "last": [pay],
        "direct": [pay, wire],
        "question": [pay, ("ask_user", {"question": "Is that all?"}, "That is all")],
    }[job.rpartition("-")[2]]
    for tool, args, output in calls:
        if output not in prompt:
            return ScriptedModel.calling((tool, args))
    return f"{job} is done"


def dump(data):
    return json.dumps(data, indent=1, sort_keys=True) + "\n"
