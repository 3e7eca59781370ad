from datetime import timedelta

import pytest
from pydantic import ValidationError

from jalon.core.base.errors import Invalid
from jalon.core.specialists import state as i
from jalon.core.specialists.answers import answer_of
from jalon.core.specialists.calls import SpecialistCall
from jalon.core.specialists.claims import CitedClaim, Synthesis, grounded
from jalon.core.specialists.findings import conflicts_in
from jalon.core.specialists.refreshing import due, proof_of, refusal
from jalon.core.specialists.selection import Candidate, Selection
from jalon.core.specialists.settings import PanelSettings
from jalon.core.specialists.stored import stored_findings
from tests.support.panels import NOW, fact, harvest

BOOKS = harvest("books", fact("14 helmets", subject="Casques", value=14, confidence=0.99, evidence=["sku:7"]), age=90)
SHELF = harvest("shelf", fact("11 helmets", subject="casqués", value=11, confidence=0.1), age=7200, freshness=3600)


def selection(*taken):
    return Selection(question="?", selected=taken, candidates=[Candidate(name=n, score=0) for n in (*taken, "idle")])


def answer(*harvests, missing=(), **fields):
    hearings = {each.agent: each for each in (*(SpecialistCall.of(h, NOW, seconds=1) for h in harvests), *missing)}
    inquiry = i.AskState(terms=i.AskSettings(), selection=selection(*hearings), hearings=hearings, **fields)
    return answer_of("run", inquiry, harvests, NOW)


def test_a_finding_is_frozen_and_checked():
    with pytest.raises(ValidationError):
        fact().statement = "changed"
    for fields in ({"confidence": 1.1}, {"kind": "guess"}, {"statement": " "}, {"evidence": "sku:7"}, {"valu": 1}):
        with pytest.raises(ValidationError):
            fact(**fields)


@pytest.mark.parametrize(
    ("first", "second", "differ"),
    [(3, 3.0, False), (0, 1, True), (1, True, True), (1, None, False), ({"a": 1, "b": 2}, {"b": 2, "a": 1}, False)],
)
def test_one_subject_with_two_values_is_a_conflict(first, second, differ):
    findings = harvest("a", fact(subject="x", value=first), fact(subject="X", value=second), fact(subject="y", value=9))
    assert bool(conflicts_in(findings.served(NOW))) is differ


def test_a_model_that_takes_a_side_cannot_hide_the_other():
    given = answer(BOOKS, SHELF, synthesis=Synthesis(claims=[CitedClaim(text="We have\n14.", findings=["books#1"])]))
    assert (given.synthesized, given.degraded) == (True, False)
    assert given.answer.splitlines() == [
        "We have 14. [books#1, 1 min old] (disputed)",
        "",
        "Disagreement on Casques:",
        "- books says 14: 14 helmets [books#1, 1 min old]",
        "- shelf says 11: 11 helmets [shelf#1, 2 h old, stale]",
    ]
    assert [(each.age_seconds, each.stale) for each in given.findings] == [(90, False), (7200, True)]


def test_without_claims_the_findings_are_given_as_they_are():
    given = answer(BOOKS, synthesis=Synthesis(reason="no model is set"))
    assert (given.abstained, given.synthesized, given.degraded) == (False, False, True)
    assert (given.answer, given.banners) == ("- 14 helmets [books#1, 1 min old]", ("Not synthesised: no model is set",))


def test_an_abstention_keeps_the_four_silences_apart():
    missing = [
        SpecialistCall(agent="slow", outcome="timed_out", error="5 s"),
        SpecialistCall(agent="bad", outcome="failed", error="!"),
    ]
    given = answer(harvest("empty"), missing=missing)
    assert (given.abstained, given.degraded) == (True, True)
    assert given.agents == {"empty": "found_nothing", "slow": "timed_out", "bad": "failed", "idle": "not_asked"}
    assert given.answer.splitlines() == [
        "I don't know; here is what I looked at:",
        "- empty found nothing",
        "- slow timed out (5 s)",
        "- bad failed (!)",
        "- idle was not asked",
    ]


def test_a_claim_may_cite_a_finding_or_its_evidence():
    drafts = [{"text": "Of SKU:7 there were 14 at 10:30, see books#1.", "findings": ["sku:7", "books#1"]}]
    assert grounded(drafts, BOOKS.served(NOW))[0].findings == ("books#1",)


@pytest.mark.parametrize(
    ("text", "cited", "fault"),
    [
        ("14", ["books#2"], 'cites "books#2"'),
        ("14 of sku:70", ["books#1"], 'cites "sku:70"'),
        ("14 [invoice:3]", ["books#1"], 'cites "invoice:3"'),
        ("14", [], "has no findings"),
        (" ", ["books#1"], "has no text"),
    ],
)
def test_an_ungrounded_claim_is_refused(text, cited, fault):
    with pytest.raises(Invalid, match=fault):
        grounded([{"text": text, "findings": cited}], BOOKS.served(NOW))


def test_the_status_follows_the_events():
    inquiry = i.AskState(terms=i.AskSettings(has_model=True, demo=True))
    events = [
        i.Selected(selection=selection("a", "b")),
        i.SpecialistAsked(agent="a"),
        i.SpecialistHeard(hearing=SpecialistCall.of(harvest("a", fact(kind="anomaly")), NOW, seconds=1)),
        i.SpecialistHeard(hearing=SpecialistCall(agent="b", outcome="timed_out", error="5 s")),
    ]
    reports = [inquiry.report(False), *((inquiry := inquiry.after(event)).report(False) for event in events)]
    assert [(each.stage, [one.state for one in each.specialists.values()]) for each in reports] == [
        ("selecting", []),
        ("gathering", ["queued", "queued", "skipped"]),
        ("gathering", ["working", "queued", "skipped"]),
        ("gathering", ["done", "queued", "skipped"]),
        ("synthesising", ["done", "unreachable", "skipped"]),
    ]
    assert inquiry.report(True).stage == "anomaly found"
    assert [banner.split(":")[0] for banner in inquiry.banners] == ["DEMO", "Partial data"]


def test_a_refresh_needs_the_setting_and_a_proof_made_for_this_run():
    allowed, proof = PanelSettings(refresh=True, admin_key="sésame"), proof_of("sésame", "run")
    assert refusal(allowed, proof, "run") is None
    assert "is off" in refusal(PanelSettings(admin_key="sésame"), proof, "run")
    assert "has no admin key" in refusal(PanelSettings(refresh=True, admin_key=""), proof_of("", "run"), "run")
    assert "needs the admin key" in refusal(allowed, None, "run")
    assert "wrong" in refusal(allowed, proof, "another run")
    assert "sésame" not in repr(allowed)


def test_at_most_five_are_refreshed_and_the_stale_come_first():
    stored = [SpecialistCall(agent=name, outcome="found", stored=True, stale=name == "f") for name in "abcdef"]
    chosen, skipped = due([*stored, SpecialistCall(agent="live", outcome="found")])
    assert (chosen, list(skipped)) == (list("fabcd"), ["e", "live"])


def test_latencies_are_those_of_real_calls():
    calls = [SpecialistCall(agent="a", outcome="found", seconds=n) for n in range(100, 0, -1)]
    holding = stored_findings("a", SHELF, calls, NOW + timedelta(hours=1))
    assert (holding.p50_seconds, holding.p95_seconds, holding.age_seconds, holding.stale) == (50, 95, 10800, True)
    assert stored_findings("a", None, [], NOW).p50_seconds is None
