"""The manual's examples work, its links lead somewhere, and its lists match the code."""

import ast
import importlib
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
from ruamel.yaml import YAML
from temporalio import activity, workflow

from jalon.core import parse_plan
from jalon.worker import JalonPlugin
from tests.support.cli import cli

__all__ = ["cli"]

ROOT = Path(__file__).parent.parent
DOCS = ROOT / "docs"
MANUAL = sorted(DOCS.rglob("*.md"))
PAGES = [*sorted(ROOT.glob("*.md")), *MANUAL, ROOT / "benchmarks/README.md", *sorted(ROOT.glob("examples/*/README.md"))]
PACKAGES = ("core", "workflows", "activities", "worker", "starter")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_to_files_and_headings(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)", page.read_text()):
        file = page.parent / target if target else page
        assert file.exists(), target
        assert not anchor or anchor in anchors(file), f"{target}#{anchor}"


@pytest.mark.parametrize("contents", [DOCS / "index.md", ROOT / "mkdocs.yml"], ids=lambda file: file.name)
def test_the_contents_list_every_page(contents):
    listed = set(re.findall(r"[\w/]+\.md", contents.read_text()))
    assert {str(page.relative_to(DOCS)) for page in MANUAL} - listed <= {"index.md"}


@pytest.mark.parametrize("text", [block for page in PAGES for block in blocks(page, "yaml")])
def test_a_yaml_example_is_a_plan_a_crew_or_a_configuration(text, cli):
    keys = re.findall(r"^(\w+):", text, re.MULTILINE)
    if "steps" in keys:
        assert parse_plan(text).steps
    elif "tasks" in keys:
        Path("crew.yaml").write_text(text)
        cli("check", "crew.yaml")
    else:
        jsonschema.validate(YAML().load(text), cli("schema", "configuration").json)


def test_the_first_plan_of_the_guide_fits_the_shop(cli):
    cli("init")
    Path("goodwill.yaml").write_text(blocks(DOCS / "guides/plans.md", "yaml")[0])
    cli("check", "goodwill.yaml")


@pytest.mark.parametrize("package", [*PACKAGES, "starter.inbox", "starter.testing"])
def test_the_api_reference_lists_the_exports_of_a_package(package):
    page = (DOCS / "reference/api.md").read_text()
    table = re.search(rf"^\| In `jalon.{package}` (.*?)^::: jalon.{package}$", page, re.MULTILINE | re.DOTALL)[1]
    listed = re.findall(r"`(\w+)`", "".join(re.findall(r"^\|(.*?)\|", table, re.MULTILINE)))
    assert sorted(listed) == sorted(importlib.import_module(f"jalon.{package}").__all__)


@pytest.fixture(scope="module")
def texts_in_the_source():
    files = [file for package in PACKAGES for file in (ROOT / package).rglob("*.py")]
    nodes = (node for file in files for node in ast.walk(ast.parse(file.read_text())))
    return [node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)]


def test_the_messages_of_the_troubleshooting_page_are_in_the_source(texts_in_the_source):
    messages = re.findall(r"^\| `(.*?)` \|", (DOCS / "guides/troubleshooting.md").read_text(), re.MULTILINE)
    source = "\n".join(texts_in_the_source)
    assert messages
    assert [message for message in messages if not all(part in source for part in message.split("…"))] == []


def test_the_operators_page_lists_every_workflow_and_activity_type(tmp_path):
    plugin = JalonPlugin(home=tmp_path)
    config = plugin.configure_worker({})
    listed = re.findall(r"^\| `(jalon\.\w+)` \|", (DOCS / "reference/temporal.md").read_text(), re.MULTILINE)
    activities = [activity._Definition.must_from_callable(each).name for each in config["activities"]]
    workflows = [workflow._Definition.must_from_class(each).name for each in config["workflows"]]
    assert sorted(listed) == sorted(activities + workflows)


def test_the_tools_of_the_manual_are_tools():
    scope = {"__name__": __name__}
    for page in ROOT / "README.md", DOCS / "guides/tools.md":
        for text in blocks(page, "python"):
            exec(text, scope)
    assert (scope["pay"].spec.confirm, scope["pay"].can_check, scope["get_user"].spec.read_only) == (True,) * 3


def test_the_script_of_the_manual_runs(temporal, tmp_path):
    shutil.copytree(ROOT / "examples/shop", tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*", "*.db"))
    with (tmp_path / "jalon.yaml").open("a") as configuration:
        configuration.write("\ntask_queue: manual\n")
    (script,) = blocks(DOCS / "guides/python.md", "python")
    environment = os.environ | {"TEMPORAL_ADDRESS": temporal.address}
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert "waits for refund, message\ncompleted {'refund'" in done.stdout, done.stderr
