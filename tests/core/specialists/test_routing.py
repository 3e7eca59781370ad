import pytest

from jalon.core.base.errors import JalonError
from jalon.core.base.limits import MAX_EXAMPLES
from jalon.core.specialists.profiles import Profile, precedes
from jalon.core.specialists.routing import Router


def profile(name, **fields):
    return Profile(**{"name": name, "domain": name} | fields)


PANEL = [
    profile("stock", keywords=["inventory", "entrepôt", "库存"], examples=["what is running low?", "is it sold out?"]),
    profile("orders", entities=[r"\bCDÉ-\d+"], examples=["who bought the bike?", "what is the status of my order?"]),
    profile("refunds", intents=["give_money_back"], examples=["was it refunded?", "how much did we pay back?"]),
    profile("staff", screens=["Planning"], keywords=["day off"], examples=["who works today?", "when is my shift?"]),
]
ROUTER = Router(PANEL)


@pytest.mark.parametrize(
    ("question", "name", "reason"),
    [
        ("Tell me everything you happen to know about our stock this autumn", "stock", 'domain "stock"'),
        ("Check the INVENTORIES", "stock", 'keyword "inventory"'),
        ("Que reste-t-il à l'ENTREPOT ?", "stock", 'keyword "entrepôt"'),
        ("我们的库存是多少", "stock", 'keyword "库存"'),
        ("Anything runing low", "stock", 'resembles "what is running low?"'),
        ("Where is cde-1042?", "orders", 'entity "cde-1042"'),
        ("Did Tom get his money back?", "refunds", 'intent "give_money_back"'),
        ("Ann wants two days off", "staff", 'keyword "day off"'),
    ],
)
def test_each_kind_of_evidence_selects_and_is_named(question, name, reason):
    selection = ROUTER.route(question)
    assert selection.selected == (name,)
    assert reason in selection.candidates[0].reasons


def test_the_screen_speaks_for_a_vague_question():
    assert ROUTER.route("Any news?").selected == ()
    assert ROUTER.route("Any news?", "planning").selected == ("staff",)


@pytest.mark.parametrize(
    "question",
    ["What is the capital of Peru?", "Who is the president?", "tell me a joke", "Rain in Stockholm?", "?!", "🙂"],
)
def test_nothing_relevant_selects_nobody(question):
    assert ROUTER.route(question).selected == ()


def test_every_candidate_is_recorded_best_first_and_the_cap_holds():
    question = "inventory, refunds and staff for CDE-7"
    selection = ROUTER.route(question)
    assert [each.taken for each in selection.candidates] == [True, True, True, False]
    assert (scores := [each.score for each in selection.candidates]) == sorted(scores, reverse=True)
    assert ROUTER.route(question, max_agents=1).selected == selection.selected[:1]
    assert len(ROUTER.route(question, max_agents=9).selected) == 4


def test_a_keyword_still_selects_among_many_examples():
    many = profile("sales", keywords=["zebra"], examples=[f"sales of week {n}" for n in range(200)])
    assert "sales" in Router([many, *PANEL]).route("what is running low, is it sold out, zebra?").selected


def test_the_callers_choice_is_whole_and_a_models_is_capped():
    selection, names = ROUTER.route("inventory"), ["staff", "orders", "staff", "refunds"]
    assert selection.forced(names).selected == ("staff", "orders", "refunds")
    picked = selection.picked(names, 2)
    assert picked.selected == ("staff", "orders")
    assert [(each.name, each.taken) for each in picked.candidates[2:]] == [("refunds", False), ("stock", False)]


def test_too_many_examples_are_refused():
    with pytest.raises(JalonError, match="5,000"):
        Router([profile("big", examples=[f"question {n}" for n in range(MAX_EXAMPLES)])])


def test_versions_are_ordered_by_their_numbers():
    assert precedes(9, "10")
    assert precedes("1.2", "1.10")
    assert not precedes(3, 2)
