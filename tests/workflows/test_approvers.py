"""Runs that take only signed decisions, and the ways round that which must stay shut."""

import copy

import pytest
from temporalio.api.common.v1 import WorkflowExecution
from temporalio.api.enums.v1 import ResetReapplyExcludeType
from temporalio.api.workflowservice.v1 import ResetWorkflowExecutionRequest

from jalon.activities import tool
from jalon.core.approvals.decisions import Approve, Cancel
from jalon.core.approvals.signatures import Signed
from jalon.core.runs.guarantees import breaches
from jalon.starter.testing import ScriptedModel, play
from tests.support.approvers import POLICY, Office
from tests.support.bank import plan, step, until
from tests.support.crews import Troupe, agent, call, crew, task


@pytest.fixture
def office(tmp_path):
    return Office(tmp_path)


@pytest.fixture
def signed(rehearse, office):
    return lambda **plugin: rehearse(**{"approvers": office.approvers, "policy": POLICY} | plugin)


def paying(amount):
    return plan(step("pay", "pay", to="zed", amount=amount))


def by(signer, signal="approve", **fields):
    return {"signal": signal, "signer": signer, **fields}


async def refused(receipt):
    receipt = await receipt
    assert receipt.status == "refused"
    return receipt.reason


async def send(jalon, run, decision):
    """Sends it as it is, and gives its receipt."""
    count = len((await run.report()).decisions)
    await jalon.client.get_workflow_handle(run.id).signal(decision["signal"], decision)
    return (await until(run, lambda report: len(report.decisions) > count)).decisions[-1]


def events(jalon, run, kind):
    return [event for event in jalon.store.journal.events(run.id) if event["type"] == kind]


@pytest.mark.history("quorum")
async def test_two_different_people_of_the_group_approve_and_the_requester_is_not_one(signed, office, bank):
    jalon = await signed()
    run = await jalon.start(plan=paying(500), signer=office.cy, by="somebody else")
    gate = await run.next_gate()
    assert (gate.quorum, gate.approved_by, gate.may_approve) == (2, (), ("ann", "bob", "finance"))

    assert "only signed decisions" in await refused(run.approve(by="ann"))
    assert "not among the `approvers`" in await refused(run.approve(by="ann", signer=office.stranger))
    assert "must name the person" in await refused(run.approve(by="ann", signer=office.portal))
    assert "it is for finance" in await refused(run.approve(signer=office.lea))
    assert "somebody else must" in await refused(run.approve(signer=office.cy))
    first = await run.approve(by="bob", signer=office.ann)
    assert (first.status, first.by, first.signed) == ("accepted", "ann", True)
    assert "counted already" in await refused(run.approve(signer=office.portal.vouching_for("Ann", ["finance"])))
    (gate,) = (await run.report()).gates
    assert (gate.approved_by, gate.may_approve, bank.paid) == (("ann",), ("bob", "finance"), [])
    asked = [("ann", ["finance"]), ("bob", []), ("cy", ["finance"]), ("zoe", ["finance"]), ("zoe", [])]
    assert [gate.waits_on(*each) for each in asked] == [False, True, False, True, False]

    report = await play(run, by(office.portal.vouching_for("zoe", groups=["finance"])))
    assert (report.status, report.requester, report.requester_proved) == ("completed", "cy", True)
    assert (bank.paid, (await jalon.list())[0].requester) == ([("zed", 500)], "cy")


async def test_a_requester_who_gives_a_false_name_does_not_make_up_the_quorum(signed, office, bank):
    run = await (await signed()).start(plan=paying(500), by="not ann")
    gate = await run.next_gate()
    assert gate.quorum == 3 and "the requester did not sign" in gate.waits_for
    report = await play(run, by(office.ann), by(office.bob), by(office.cy, "reject"))
    assert (report.status, report.requester, report.requester_proved, bank.paid) == ("rejected", "not ann", False, [])


async def test_a_signature_counts_once_and_only_where_it_was_given(signed, office, bank):
    jalon = await signed()
    one, other = [await jalon.start(plan=paying(500), signer=office.sam) for _ in range(2)]
    _, elsewhere = await one.next_gate(), await other.next_gate()
    await one.approve(signer=office.ann)
    vote = events(jalon, one, "voted")[0]["decision"]
    assert "received already" in (await send(jalon, one, vote)).reason
    assert "other content" in (await send(jalon, one, vote | {"id": "new", "by": "bob"})).reason
    assert "another run" in (await send(jalon, other, vote | {"gate": elsewhere.id})).reason
    nameless = Approve(gate=elsewhere.id)
    signature = office.ann.sign(Signed.decision(other.id, nameless, None))
    assert "only signed" in (await send(jalon, other, nameless.model_dump() | {"signature": signature})).reason
    assert bank.paid == []


async def test_a_revoked_key_loses_the_vote_that_it_has_cast(signed, office, bank):
    run = await (await signed()).start(plan=paying(500), signer=office.sam)
    await run.next_gate()
    await run.approve(signer=office.ann)
    office.public("ann").unlink()
    assert "revoked" in await refused(run.reject(signer=office.ann))
    await run.approve(signer=office.bob)
    assert ((await run.next_gate()).approved_by, bank.paid) == (("bob",), [])
    assert (await play(run, by(office.cy))).status == "completed"


async def test_a_call_that_any_voter_left_out_is_not_made(signed, office, bank):
    both = plan(step("pay", "pay", for_each=["a", "b", "c"], to="{{item}}", amount=500))
    run = await (await signed()).start(plan=both, signer=office.sam)
    await play(run, by(office.ann, skip=["pay[0]"]), by(office.bob, skip=[2]))
    assert bank.paid == [("b", 500)]


@pytest.mark.history("edited-argument")
async def test_an_edited_amount_is_judged_again_and_loses_its_votes(signed, office, bank):
    run = await (await signed()).start(plan=paying(150), signer=office.sam)
    gates = [await run.next_gate()]
    assert "only signed" in await refused(run.edit(set={"pay.amount": 5}))
    assert "it is for leads" in await refused(run.edit(set={"pay.amount": 5}, signer=office.sam))
    await run.edit(set={"pay.amount": 5000}, signer=office.lea)
    gates.append(await run.next_gate())
    assert "it is for finance" in await refused(run.approve(signer=office.lea))
    await run.approve(signer=office.ann)
    await run.edit(None, paying(6000), signer=office.bob)
    gates.append(await run.next_gate())
    assert [(g.calls[0].args["amount"], g.quorum, g.approved_by) for g in gates] == [
        (150, 1, ()),
        (5000, 2, ()),
        (6000, 2, ()),
    ]
    await play(run, by(office.bob), by(office.ann))
    assert bank.paid == [("zed", 6000)]


@pytest.mark.parametrize(("amount", "voters", "paid"), [(5000, "ann bob", 5000), (5, "", 5), (9999, "", None)])
async def test_an_edit_at_a_confirm_gate_meets_the_rules_again(signed, office, bank, amount, voters, paid):
    model = ScriptedModel(call("pay", to="zed", amount=150), "done")
    run = await (await signed(model=model)).start("Pay", planning="never", signer=office.sam)
    gate = await run.next_gate()
    assert gate.kind == "confirm"
    edit = by(office.lea, "edit", set={f"{gate.calls[0].id}.amount": amount})
    await play(run, edit, *(by(getattr(office, name)) for name in voters.split()))
    assert bank.paid == ([("zed", paid)] if paid else [])
    assert f'.amount":{amount}}}' in model.prompts[-1]


async def test_whoever_edits_a_call_is_not_the_only_one_to_approve_it(signed, office, bank):
    policy = {"rules": [{"tool": "pay", "then": "ask", "not_requester": True}]}
    run = await (await signed(policy=policy)).start(plan=paying(1), signer=office.sam)
    await run.next_gate()
    await run.edit(set={"pay.to": "ann"}, signer=office.ann)
    await run.next_gate()
    assert "somebody else must" in await refused(run.approve(signer=office.ann))
    await play(run, by(office.bob))
    assert bank.paid == [("ann", 1)]


async def test_anyone_may_stop_a_run_and_only_an_approver_may_move_it(signed, office, bank):
    steps = plan(step("pay", "pay", to="zed"), step("ask", "ask_user", question="Well?", after=["pay"]))
    jalon = await signed(policy=None, agents={"default": {"tools": ["pay", "ask_user"]}})
    run = await jalon.start(plan=steps)
    await run.next_gate()
    await run.approve(signer=office.sam)
    await until(run, lambda report: [gate.kind for gate in report.gates] == ["question"])
    assert (await run.pause(by="ann")).by == "ann (unsigned)"
    for unsigned in run.resume(), run.answer(None, "yes"), run.reject(feedback="pay me"), run.cancel(undo=True):
        assert "only signed" in await refused(unsigned)
    assert (await run.resume(signer=office.sam)).status == "accepted"
    await run.cancel(undo=True, signer=office.ann)
    assert ((await run.result()).reason, bank.undone) == ("cancelled by ann", ["zed"])


async def test_signed_cancels_that_overtake_are_each_judged_once(signed, office, client):
    jalon = await signed()
    run = await jalon.start(plan=paying(500), signer=office.sam)
    gate, handle = await run.next_gate(), client.get_workflow_handle(run.id)
    origin = (await handle.describe()).raw_info.first_run_id
    decisions = [(Approve(gate=gate.id, id="a"), office.ann), *((Cancel(id=n), office.stranger) for n in "bcd")]
    for decision, signer in decisions:
        signature = signer.sign(Signed.decision(run.id, decision, origin))
        await handle.signal(decision.signal, decision.model_dump() | {"signature": signature})
    await until(run, lambda report: len(report.decisions) >= 4)
    report = await play(run, by(office.bob))
    assert sorted(receipt.id for receipt in report.decisions[:-1]) == list("abcd")


async def test_only_an_approver_may_loosen_a_tier_or_a_budget(signed, office, bank):
    jalon = await signed(policy=None, model=Troupe(ann="done"))
    free = {"tier": "bounded_autonomous"}
    for run, reason in [
        (await jalon.start(plan=paying(1), by="ann", **free), "sign the request"),
        (await jalon.start(plan=paying(1), budget={"tool_calls": 9999}), "more tool_calls"),
        (await jalon.start(plan=paying(1), signer=office.stranger), "not among the `approvers`"),
        (await jalon.crew(crew({"ann": agent("pay")}, {"t": task("ann")}, **free)), "sign the request"),
    ]:
        report = await run.result()
        assert report.status == "failed" and reason in report.reason
    report = await (await jalon.start(plan=paying(1), signer=office.ann, **free)).result()
    assert (report.status, bank.paid) == ("completed", [("zed", 1)])


async def test_a_childs_gate_has_its_rules_quorum_and_the_roots_requester(signed, office, bank):
    jalon = await signed(model=Troupe(ann=[call("pay", to="zed", amount=500), "paid"]))
    run = await jalon.crew(crew({"ann": agent("pay")}, {"t": task("ann")}), signer=office.cy)
    assert (await run.next_gate()).run != run.id
    assert "only signed" in await refused(run.approve())
    assert "somebody else must" in await refused(run.approve(signer=office.cy))
    await run.approve(signer=office.ann)
    assert ((await run.next_gate()).approved_by, bank.paid) == (("ann",), [])
    assert ((await play(run, by(office.bob))).status, bank.paid) == ("completed", [("zed", 500)])


async def test_to_make_an_unknown_write_again_takes_the_quorum_of_its_rule(signed, office):
    attempts = []

    @tool
    def pay(to: str, amount: int) -> None:
        """Pay someone, over a line that drops once."""
        attempts.append(to)
        if len(attempts) == 1:
            raise ConnectionError("reset")

    run = await (await signed(tools=[pay])).start(plan=paying(500), signer=office.sam)
    await run.next_gate()
    await run.approve(signer=office.ann)
    await run.approve(signer=office.bob)
    assert (await run.next_gate()).kind == "unknown_write"
    assert "it is for finance" in await refused(run.resolve(None, "not-done", signer=office.lea))
    await run.resolve(None, "not-done", signer=office.ann)
    await run.resolve(None, "done", {"n": 1.0}, signer=office.bob)
    assert len(attempts) == 1
    await play(run, by(office.bob, "resolve", outcome="not-done"))
    assert len(attempts) == 2


async def test_a_reset_takes_back_no_rejection_and_gives_a_new_gate_a_new_id(signed, office, bank, client):
    jalon = await signed()
    run = await jalon.start(plan=paying(150), signer=office.sam)
    gate = await run.next_gate()
    await play(run, by(office.lea, "reject"))
    history = (await client.get_workflow_handle(run.id).fetch_history()).events
    signalled = next(e.event_id for e in history if e.HasField("workflow_execution_signaled_event_attributes"))
    tasks = [e.event_id for e in history if e.HasField("workflow_task_completed_event_attributes")]

    async def reset(event):
        await client.workflow_service.reset_workflow_execution(
            ResetWorkflowExecutionRequest(
                namespace=client.namespace,
                workflow_execution=WorkflowExecution(workflow_id=run.id),
                workflow_task_finish_event_id=event,
                request_id=f"to-{event}",
                reset_reapply_exclude_types=[ResetReapplyExcludeType.RESET_REAPPLY_EXCLUDE_TYPE_SIGNAL],
            )
        )

    await reset(max(task for task in tasks if task < signalled))
    storeless = type(jalon)(client, jalon.task_queue).get(run.id)
    await storeless.next_gate()
    assert "rejected before the run was reset" in await refused(storeless.approve(gate.id, signer=office.lea))
    await reset(tasks[0])
    assert ((await type(jalon)(client, jalon.task_queue).get(run.id).next_gate()).id != gate.id, bank.paid) == (
        True,
        [],
    )


async def test_a_journal_is_held_to_its_signatures_and_its_rules(signed, office):
    jalon = await signed()
    run = await jalon.start(plan=paying(500), signer=office.sam)
    await play(run, by(office.ann), by(office.bob))
    journal = jalon.store.journal.events(run.id)

    def found(change=lambda _: None, keys=None):
        kept = copy.deepcopy(journal)
        change({event["type"]: event for event in kept})
        return " ".join(breach.detail for breach in breaches({run.id: [e for e in kept if not e.get("drop")]}, keys))

    def drop_vote_and_demand(of):
        of["voted"]["drop"], of["gate_opened"]["gate"]["approvers"] = True, []

    def own_request(of):
        of["started"]["requester"] = {"name": "ann"}

    keys = {name: [getattr(office, name).public_key] for name in ("ann", "bob", "sam")}
    assert found() == found(keys=keys) == ""
    assert "not one of those given for bob" in found(keys=keys | {"bob": [office.stranger.public_key]})
    assert "nobody signed it" in found(lambda of: of["decided"].pop("signatory"))
    assert "another decision" in found(lambda of: of["decided"]["decision"].update(automatic=True))
    assert "another decision" in found(lambda of: of["decided"].update(of["voted"], type="decided"))
    assert "not that of cy" in found(lambda of: of["decided"]["decision"].update(by="cy"))
    assert "not that of cy" in found(lambda of: of["started"]["requester"].update(name="cy"))
    assert "another run" in found(lambda of: of["started"].update(run="other"))
    assert "had 1 of the 2" in found(lambda of: of["decided"].update(lapsed=["ann"]))
    assert "had 1 of the 3" in found(own_request)
    assert found(drop_vote_and_demand) == "pay had 1 of the 2 approvals that it needed from finance"


async def test_a_second_equal_write_after_a_replan_still_needs_its_quorum(signed, office, bank):
    again = plan(step("again", "pay", for_each=[1, 2], to="zed", amount=500))
    jalon = await signed(model=ScriptedModel(again))
    first = plan(*paying(500)["steps"], step("fail", "missing", after=["pay"]))
    run = await jalon.start(plan=first, replan=True, gate="plan", signer=office.sam)
    quorums = []
    while gate := await run.next_gate():
        quorums.append(gate.quorum)
        for signer in (office.ann, office.bob)[: gate.quorum]:
            await run.approve(gate.id, signer=signer)
    assert (quorums[-1], bank.paid) == (2, [("zed", 500)] * 2)


async def test_an_edit_does_not_bring_back_a_skipped_call_unasked(signed, office, bank):
    rules = [{"tool": "pay", "when": "args.amount <= 20", "then": "allow"}, {"tool": "pay", "then": "ask", "quorum": 2}]
    steps = plan(step("small", "pay", to="amy"), step("large", "pay", to="zed", amount=500))
    run = await (await signed(policy={"rules": rules})).start(plan=steps)
    gate = await run.next_gate()
    assert gate.planned[1].why == "rule 2 asks a person about it: it does not meet args.amount <= 20"
    await run.approve(gate.id, skip=["small"], signer=office.ann)
    await run.edit(gate.id, set={"large.amount": 10}, signer=office.bob)
    assert ((await run.next_gate()).reason.splitlines()[0], bank.paid) == ("bob set large.amount to 10.", [])
