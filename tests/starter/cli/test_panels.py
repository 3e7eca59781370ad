import json
from pathlib import Path

import pytest

HELMETS = "How many helmets do we have?"


@pytest.fixture
def shop(cli, tmp_path):
    cli("init")
    with Path("jalon.yaml").open("a") as file:
        file.write(f"task_queue: {tmp_path.name}\n")


def test_the_shop_answers_with_no_model_and_shows_its_disagreement(local, shop, cli):
    asked = cli("ask", HELMETS, "--refresh")
    assert "Disagreement on helmet units" in asked.out
    for shown in ("stock      done", "skipped: orders, refunds", "DEMO", "Not synthesised", "Refresh refused"):
        assert shown in asked.err
    answer = cli("ask", HELMETS, "--json").json
    assert sorted(side["value"] for side in answer["conflicts"][0]["sides"]) == [11, 14]
    assert {each["agent"]: each["stored"] for each in answer["hearings"]} == {"stock": False, "warehouse": True}
    assert "Disagreement on helmet units" in cli("show", answer["id"]).out
    (held,) = cli("findings", "--agent", "warehouse", "--json").json
    assert (len(held["findings"]), held["calls"], held["stale"]) == (3, 1, False)
    assert "Shelf B4 holds 11" in cli("findings").out


def test_route_reads_a_file_as_windows_saves_it_and_starts_nothing(shop, cli):
    questions = ["Who is the customer of 1042?", "Was anything REFUNDÉD?", "What is the capital of Peru?"]
    Path("questions.txt").write_text("\r\n\r\n".join(questions), encoding="utf-8-sig", newline="")
    routes = [json.loads(row) for row in cli("route", "--file", "questions.txt", "--json").out.splitlines()]
    assert [each["question"] for each in routes] == questions
    assert [each["selected"] for each in routes] == [["orders"], ["refunds"], []]
    assert 'screen "stock"' in cli("route", "Any news?", "--screen", "stock").out
    assert [each["calls"] for each in cli("findings", "--json").json] == [0] * 4
    assert not [*Path().glob(".jalon"), *Path().glob("shop.db")]


def test_route_says_when_its_model_did_not_choose(shop, cli):
    with Path("jalon.yaml").open("a") as file:
        file.write("router: model\n")
    routed = cli("route", "Any refunds?", "--json").json
    assert (routed["selected"], routed["router"]) == (["refunds"], "lexical")
    assert "no model is set" in routed["notice"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["ask", " "], "the question is empty"),
        (["ask", "x" * 10_001], "shorten it"),
        (["ask", HELMETS, "--agent", "stok"], 'did you mean "stock"'),
        (["route"], "give either a question"),
        (["findings", "--agent", "nobody"], "unknown specialist"),
    ],
)
def test_a_mistake_is_refused_before_anything_starts(shop, cli, arguments, message):
    assert message in cli(*arguments, status=2).err
    assert not Path(".jalon").exists()
