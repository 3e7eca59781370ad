"""The manual's examples work, and its links lead somewhere."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from jalon.core import parse_plan
from jalon.core.configuration import Configuration
from jalon.core.crews.reading import read_crew
from jalon.core.documents import read_document

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)", page.read_text()):
        file = page.parent / target if target else page
        assert file.exists(), target
        assert not anchor or anchor in anchors(file), f"{target}#{anchor}"


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in PAGES[0].read_text()] == []


@pytest.mark.parametrize("text", [block for page in PAGES for block in blocks(page, "yaml")])
def test_a_yaml_example_is_a_plan_a_crew_or_a_configuration(text):
    document = read_document(text, "example.yaml")
    if "steps" in document.data:
        assert parse_plan(text).steps
    elif "tasks" in document.data:
        assert read_crew(document).valid().tasks
    else:
        assert document.build(Configuration).model_fields_set


def test_the_tools_of_the_manual_are_tools():
    scope = {"__name__": __name__}
    for page in ROOT / "README.md", ROOT / "docs/tools.md":
        for text in blocks(page, "python"):
            exec(text, scope)
    assert (scope["pay"].spec.confirm, scope["pay"].can_check, scope["get_user"].spec.read_only) == (True,) * 3


def test_the_script_of_the_manual_runs(temporal, tmp_path):
    shutil.copytree(ROOT / "examples/shop", tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*", "*.db"))
    with (tmp_path / "jalon.yaml").open("a") as configuration:
        configuration.write("\ntask_queue: manual\n")
    (script,) = blocks(ROOT / "docs/python.md", "python")
    environment = os.environ | {"TEMPORAL_ADDRESS": temporal.address}
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert "waits for refund, message\ncompleted {'refund'" in done.stdout, done.stderr
