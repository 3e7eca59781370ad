"""The real mcp-server-git, in an environment of its own so that its pins never constrain Jalon's."""

import subprocess
import sys

from filelock import FileLock

from jalon.starter.programs import cache_folder

VERSION = "2026.10.19"


def git_server():
    """The path of the command, which is installed on first use."""
    folder = cache_folder() / f"mcp-server-git-{VERSION}-py{sys.version_info.major}.{sys.version_info.minor}"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not (folder / ".installed").exists():
            subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
            install = [folder / "bin/pip", "install", "--quiet", "--no-compile", f"mcp-server-git=={VERSION}"]
            subprocess.run(install, check=True)
            (folder / ".installed").touch()
    return folder / "bin/mcp-server-git"


def git(repository, *arguments):
    return subprocess.run(["git", "-C", repository, *arguments], check=True, capture_output=True, text=True).stdout


def make_repository(folder):
    """A repository with one commit, and one more file staged."""
    folder.mkdir()
    git(folder, "init", "--quiet")
    for key, value in {"user.name": "Test", "user.email": "test@example.com", "commit.gpgsign": "false"}.items():
        git(folder, "config", key, value)
    git(folder, "commit", "--allow-empty", "--message", "First")
    (folder / "notes.txt").write_text("hello\n")
    git(folder, "add", "notes.txt")
    return folder
