"""Commands to suggest, spelt so that they find the same project."""

import os
import shlex
from pathlib import Path

from ...worker.configuration import Project


def project_flags(project: Project) -> list[str]:
    """What a suggested command needs in order to find this project from the current folder."""
    if project.file is None or (project.folder == Path.cwd() and project.file.stem.lower() == "jalon"):
        return []
    return ["-c", min(os.path.relpath(project.file), str(project.file), key=len)]


def suggestion(project: Project, *words: str) -> str:
    return shlex.join(["jalon", *words, *project_flags(project)])
