"""Changes the authorisation code and the record of writes in every small way, and counts what their tables notice.

mutmut names a module by its path, so it works on a copy in which `core/` stands where it is installed.
"""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent
COPY = ROOT / "build/mutants"
TARGET = 0.95
APPROVALS = ("authorize", "needs", "plan_gate", "state", "shown", "refusals", "gates", "votes")
MODULES = [*(f"jalon/core/approvals/{name}.py" for name in APPROVALS), "jalon/core/runs/write_record.py"]
TESTS = ["tests/core/approvals", "tests/core/runs/test_write_record.py"]
SETTINGS = f"""
[tool.mutmut]
source_paths = ["jalon"]
only_mutate = {json.dumps(MODULES)}
pytest_add_cli_args_test_selection = {json.dumps(TESTS)}
pytest_add_cli_args = ["--noconftest", "--import-mode=importlib", "--disable-plugin-autoload", "--tb=no"]
use_git_change_detection = false
"""


def make_copy() -> None:
    shutil.rmtree(COPY, ignore_errors=True)
    for folder, place in {"core": "jalon/core", "tests/core": "tests/core", "tests/support": "tests/support"}.items():
        shutil.copytree(ROOT / folder, COPY / place, ignore=shutil.ignore_patterns("__pycache__"))
    (COPY / "pyproject.toml").write_text(SETTINGS)
    for module in (COPY / name for name in MODULES):  # mutmut passes over a decorated function
        undecorated = r"\1 = property(lambda self: self.get_\1())\n\n    def get_\1("
        module.write_text(re.sub(r"@property\n    def (\w+)\(", undecorated, module.read_text()))


def mutmut(*arguments: str) -> str:
    done = subprocess.run([Path(sys.executable).with_name("mutmut"), *arguments], cwd=COPY, capture_output=True)
    if done.returncode:
        sys.exit((done.stdout + done.stderr).decode())
    return done.stdout.decode()


def main() -> None:
    make_copy()
    mutmut("run", *sys.argv[1:])
    for name in mutmut("results").splitlines():
        print(mutmut("show", name.partition(":")[0].strip()))
    mutmut("export-cicd-stats")
    counts = json.loads((COPY / "mutants/mutmut-cicd-stats.json").read_text())
    share = counts["killed"] / counts["total"]
    print(f"{counts['killed']} of {counts['total']} mutants were killed: {share:.1%}, and {TARGET:.0%} must be.")
    sys.exit(share < TARGET)


if __name__ == "__main__":
    main()
