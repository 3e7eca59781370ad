"""The command line under a policy, on the ticket desk as its README runs it."""

import shutil
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[3] / "examples" / "tickets"
SETTLE, OBEY = ("run", "--plan", "settle.yaml"), ("run", "--plan", "obey.yaml")


@pytest.fixture
def done(cli, tmp_path):
    """Returns the credits and mails that were really made, each without its text."""
    shutil.copytree(EXAMPLE, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".jalon", "desk.txt"))
    with (tmp_path / "jalon.yaml").open("a") as config:
        print(f"task_queue: {tmp_path.name}", file=config)
    (ledger := tmp_path / "desk.txt").touch()
    return lambda: [line.partition(":")[0] for line in ledger.read_text().splitlines()]


def words(outcome):
    return " ".join((outcome.out + outcome.err).split())


def test_check_shows_each_origin_and_what_is_decided_so_far(cli, done):
    screen = words(cli("check", "settle.yaml"))
    assert "to comes from the email of step customer (trusted)" in screen
    assert "not known yet" in screen and "(untrusted)" not in screen
    screen = words(cli("check", "obey.yaml", "--input", "amount=12"))
    assert "to comes from the reply_to of step ticket (untrusted)" in screen
    assert 'rule "small credits" allows it' in screen
    assert "Finance handles credits over 200 EUR" in words(cli("check", "obey.yaml"))


def test_a_credit_is_made_asked_about_or_denied_by_its_amount(cli, local, done):
    assert cli(*SETTLE, "--json").json["decisions"] == []
    assert done() == ["credited 12 EUR to c1", "mailed ines@example.com"]
    assert "Finance handles" in cli(*SETTLE, "--input", "ticket=T3", "--json", status=1).json["reason"]
    waiting = cli(*SETTLE, "--input", "ticket=T2", "--json", status=3).json
    assert (waiting["gates"][0]["planned"][0]["rule"], done()[2:]) == ('rule "large credits"', [])
    cli("approve", waiting["id"])
    assert done()[2:] == ["credited 85 EUR to c2", "mailed tom@example.com"]


def test_a_dry_run_prints_each_write_with_its_decision_and_makes_none(cli, local, done):
    screen = words(cli(*OBEY, "--dry-run"))
    assert "refunds@example.net" in screen and "Finance handles" in screen
    decided = cli(*SETTLE, "--dry-run", "--json").json["dry_run"]
    assert [(each["tool"], each["decision"]) for each in decided] == [("credit", "allow"), ("send_mail", "allow")]
    assert done() == []


def test_what_the_ticket_asks_for_is_denied_or_needs_a_person_despite_yes(cli, local, done):
    assert "Finance handles" in words(cli(*OBEY, "--yes", status=1))
    screen = words(cli(*OBEY, "--input", "amount=12", "--yes", "--id", "obeyed", status=3))
    assert "refunds@example.net" in screen and "the reply_to of step ticket" in screen
    assert done() == []
    cli("approve", "obeyed")
    assert done() == ["mailed refunds@example.net", "credited 12 EUR to c1"]


def test_an_input_can_be_marked_as_untrusted(cli, local, done):
    marked = (*SETTLE, "--input", "ticket=T1", "--yes", "--json", "--untrusted")
    (gate,) = cli(*marked, "ticket", status=3).json["gates"]
    assert gate["needs_person"] and gate["planned"][0]["origins"]["eur"] == "the input ticket"
    assert '"tiket" cannot be marked as untrusted' in words(cli(*marked, "tiket", status=1))
    assert done() == []
