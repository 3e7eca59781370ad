"""From making keys to auditing a run that two people approved."""

import subprocess
from pathlib import Path

SETTINGS = """
approvers:
  ann: {key: keys/ann.pub.pem, groups: [finance]}
  bob: {key: keys/bob.pub.pem, groups: [finance]}
  sam: {key: keys/sam.pub.pem}
policy:
  rules: [{tool: note, then: ask, approvers: [finance], quorum: 2, not_requester: true}]
"""


def test_a_new_private_key_is_its_owners_alone_and_stays_out_of_git(cli):
    assert "keys/ann.pub.pem" in cli("approver", "new", "ann").out
    assert Path("keys/ann.pem").stat().st_mode & 0o777 == 0o600
    subprocess.run(["git", "init", "--quiet"], check=True)
    seen = subprocess.run(["git", "ls-files", "--others", "--exclude-standard"], capture_output=True, text=True)
    assert seen.stdout.split() == ["keys/.gitignore", "keys/ann.pub.pem"]
    assert "exists already" in cli("approver", "new", "ann", status=2).err
    for name in "../ann", "bob.pub":
        assert "the name becomes that of a file" in cli("approver", "new", name, status=2).err


def test_two_people_approve_an_edited_call_and_an_auditor_checks_them(cli, desk, monkeypatch):
    for name in "ann", "bob", "sam":
        cli("approver", "new", name)
    with Path("jalon.yaml").open("a") as configuration:
        configuration.write(SETTINGS)
    plan = desk.plan("id: n, tool: note, args: {text: one}")
    started = cli("run", "--plan", plan, "--id", "quorum", "--key", "keys/sam.pem", "--yes", status=3).err
    assert "sam may not decide" in started and "May sign: ann, bob" in started
    assert "only signed" in cli("approve", "quorum", "--by", "ann", status=2).err
    assert "private key" in cli("approve", "quorum", "--key", "keys/ann.pub.pem", status=2).err
    assert "Approved by: ann" in cli("approve", "quorum", "--key", "keys/ann.pem", "--yes", status=3).err

    monkeypatch.setenv("JALON_KEY", "keys/bob.pem")
    edited = cli("edit", "quorum", "--set", "n.text=two", "--yes", "--json", status=3).json
    assert (edited["requester"], edited["gates"][0]["approved_by"], desk.ledger) == ("sam", ["bob"], [])
    assert cli("approve", "quorum", "--key", "keys/ann.pem").out == "two\n"

    Path("run.jsonl").write_text(cli("audit", "export", "quorum").out)
    keys = [f"--approver={name}=keys/{name}.pub.pem" for name in ("sam", "ann")]
    cli("audit", "verify", "--file", "run.jsonl", *keys, "--approver=bob=keys/bob.pub.pem")
    for source in ["quorum"], ["--file", "run.jsonl"]:
        assert (
            "given for bob" in cli("audit", "verify", *source, *keys, "--approver=bob=keys/ann.pub.pem", status=1).out
        )
