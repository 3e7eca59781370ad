"""Installs the last commit as a wheel and from git, on each Python given, and runs `jalon init`'s plan to its end."""

import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parents[1]
UV = Path(sys.executable).with_name("uv")


def outsider() -> dict[str, str]:
    """This environment without what could lead back to the checkout, or to someone's server or store."""
    ours = ("PYTHON", "JALON_", "TEMPORAL_", "OTEL_", "VIRTUAL_ENV")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    return kept | {"TEMPORAL_CONFIG_FILE": os.devnull}


def call(*command: object, cwd: Path, **variables: str) -> str:
    words = list(map(str, command))
    done = subprocess.run(words, cwd=cwd, env=outsider() | variables, stdin=subprocess.DEVNULL, stdout=-1, text=True)
    if done.returncode:
        raise SystemExit(f"{' '.join(words)} exited with {done.returncode}\n{done.stdout}")
    return done.stdout


def try_out(jalon: Path, folder: Path, **variables: str) -> str:
    """The status of the plan that `jalon init` writes."""
    call(jalon, "init", "shop", cwd=folder)
    try:
        report = call(jalon, "run", "--plan", "refund.yaml", "--yes", "--json", cwd=folder / "shop", **variables)
    finally:
        call(jalon, "server", "stop", cwd=folder / "shop")
    return json.loads(report)["status"]


def main(pythons: list[str]) -> None:
    with TemporaryDirectory(prefix="jalon-installs-") as temporary:
        work = Path(temporary)
        call("git", "clone", "--quiet", ROOT, "clone", cwd=work)
        call(UV, "build", "--quiet", "--out-dir", work, cwd=work / "clone")  # by way of the source distribution
        sources = {"wheel": next(work.glob("*.whl")), "git": f"git+{(work / 'clone').as_uri()}"}
        for number, python in enumerate(pythons):
            for name, source in sources.items():
                (folder := work / f"{name}-{number}").mkdir()
                call(UV, "venv", "--quiet", "--python", python, "env", cwd=folder)
                call(UV, "pip", "install", "--quiet", "--python", "env", source, cwd=folder)
                version = call(folder / "env/bin/python", "--version", cwd=folder).strip()
                print(f"{version}, {name}: {try_out(folder / 'env/bin/jalon', folder)}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or ["3.11", "3.13"])
