"""The `jalon` command, forked from this process to spare each call its imports. Not for a process with threads."""

import json
import multiprocessing
import os
import sys
from importlib import import_module
from importlib.metadata import entry_points
from tempfile import TemporaryFile

_MAIN = entry_points(group="console_scripts")["jalon"].load()
_PRELOADED = import_module("jalon.starter").Jalon, import_module("jalon.worker").JalonPlugin


def printed(folder, *words):
    with TemporaryFile("w+") as stdout, TemporaryFile("w+") as stderr:
        process = multiprocessing.get_context("fork").Process(target=_run, args=(folder, words, stdout, stderr))
        process.start()
        process.join()
        stdout.seek(0)
        stderr.seek(0)
        text = stdout.read()
        assert text, f"jalon {' '.join(words)} exited with {process.exitcode}:\n{stderr.read()}"
        return text


def answer(folder, line):
    return json.loads(printed(folder, *line.split(), "--json"))


def _run(folder, words, stdout, stderr):
    os.dup2(stdout.fileno(), 1)
    os.dup2(stderr.fileno(), 2)
    os.chdir(folder)
    sys.argv = ["jalon", *words]
    _MAIN()


if __name__ == "__main__":
    print(printed(*sys.argv[1:]), end="")
