"""Prints what the looking commands say of the release's store: `python -m tests.released.stored_answers FOLDER`."""

import sys
from pathlib import Path

from tests.released.command import answer, printed
from tests.released.workspace import HERE, dump, unpack_store


def answers(folder):
    found = {line: answer(folder, line) for line in ("list", "audit verify", "cache stats", "cache list", "findings")}
    for holding in found["findings"]:
        for each in (holding, *holding["findings"]):
            each["age_seconds"] = each["age_seconds"] > 0  # it grows
    for run in [each["run"] for each in found["audit verify"]["runs"]]:
        found[f"show {run}"] = answer(folder, f"show {run}")
    found["audit show crew"] = answer(folder, "audit show crew")
    found["audit export plan-file"] = printed(folder, "audit", "export", "plan-file")
    for name in ("journal.jsonl", "journal.pub.pem"):
        (folder / name).write_bytes((HERE / "stored" / name).read_bytes())
    found["audit verify --file"] = answer(folder, "audit verify --file journal.jsonl --key journal.pub.pem")
    return found


if __name__ == "__main__":
    print(dump(answers(unpack_store(Path(sys.argv[1])))))
