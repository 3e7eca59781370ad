"""What a signature proves, and which approvers and rules a worker refuses to start with."""

import jwt
import pytest

from jalon.activities import ToolError
from jalon.activities.approvers.keyring import Keyring
from jalon.core import Approver, JalonError
from jalon.core.approvals.decisions import Approve, Edit, Reject, Resume
from jalon.core.approvals.signatures import Signed
from jalon.core.config.settings import Options
from jalon.core.contracts.workflows import RunRequest
from jalon.starter import Signer
from jalon.starter.testing import tool_context
from jalon.worker import JalonPlugin
from tests.support.approvers import Office

SIGNED = Signed.decision("run", Approve(gate="g", id="1"), None)


@pytest.fixture
def office(tmp_path):
    return Office(tmp_path / "keys")


def proved(office, signer, signed=SIGNED, against=None, **changes):
    keyring = Keyring({name: Approver(**each) for name, each in (office.approvers | changes).items()})
    who = keyring.signatory(signer if isinstance(signer, str) else signer.sign(signed), against or signed)
    return who.name, set(who.roles)


def test_the_name_and_the_groups_come_from_the_key(office):
    spare = Signer.create(office.folder / "spare.pem")
    both = {"key": [office.public("ann"), office.public("spare")], "groups": ["finance"]}
    assert proved(office, office.ann, ann=both) == proved(office, spare, ann=both) == ("ann", {"ann", "finance"})


@pytest.mark.parametrize(
    ("name", "groups", "limit", "expected"),
    [
        ("zoe", ["finance"], [], ("zoe", {"finance"})),
        ("ANN", [], [], ("ann", {"ann", "finance"})),
        ("finance", [], [], ("finance", set())),
        ("zoe", ["ann"], [], ("zoe", set())),
        ("zoe", ["finance", "leads"], ["leads"], ("zoe", {"leads"})),
        ("ann", [], ["leads"], ("ann", set())),
    ],
)
def test_an_application_vouches_within_its_groups(office, name, groups, limit, expected):
    portal = office.approvers["portal"] | {"groups": limit}
    assert proved(office, office.portal.vouching_for(name, groups), portal=portal) == expected


def decided(decision, run="run", origin="first"):
    return Signed.decision(run, decision, origin)


@pytest.mark.parametrize(
    ("signed", "against"),
    [
        (SIGNED, decided(Approve(gate="g", id="1"), run="other")),
        (SIGNED, decided(Approve(gate="h", id="1"))),
        (SIGNED, decided(Approve(gate="g", id="2"))),
        (SIGNED, decided(Approve(gate="g", id="1", skip=(0,)))),
        (decided(Reject(gate="g", id="1")), SIGNED),
        (decided(Edit(gate="g", plan="a")), decided(Edit(gate="g", plan="b"))),
        (decided(Edit(gate="g", set={"a.b": 1})), decided(Edit(gate="g", set={"a.b": 2}))),
        (decided(Resume(id="1")), decided(Resume(id="1"), origin="another run of that name")),
        (Signed.request("run", RunRequest(request="a")), Signed.request("run", RunRequest(request="b"))),
        (Signed.request("run", RunRequest()), Signed.request("run", RunRequest(options=Options(gate="plan")))),
        (Signed.request("run", RunRequest()), Signed.request("run", RunRequest(context={"role": "boss"}))),
    ],
)
def test_a_signature_fits_nothing_else(office, signed, against):
    assert proved(office, office.ann, signed)[0] == "ann"
    with pytest.raises(JalonError, match="another run, another gate or other content"):
        proved(office, office.ann, signed, against)


def test_what_proves_nothing(office):
    header, body, _ = office.ann.sign(SIGNED).split(".")
    unsigned = jwt.encode(SIGNED.model_dump(), None, "none", headers={"kid": office.ann.public_key})
    for signer, reason in [
        (office.stranger, "not among the `approvers`"),
        (office.ann.vouching_for("bob"), "ann may not sign for others"),
        (office.portal.vouching_for("Portal"), "must name the person"),
        (f"{header}.{body}.{office.bob.sign(SIGNED).split('.')[2]}", "not valid"),
        (unsigned, "not valid"),
        ("é", "not valid"),
    ]:
        with pytest.raises(JalonError, match=reason):
            proved(office, signer)
    with pytest.raises(JalonError, match="not among"):  # nobody can tell which of the two signed
        proved(office, office.ann, bob=office.approvers["ann"])


@pytest.mark.parametrize(
    ("names", "rule", "fault"),
    [
        ("", {"approvers": ["finance"]}, "rule 1: it says who must approve, and nobody can prove"),
        ("", {"not_requester": True}, "nobody can prove"),
        ("ann bob", {"approvers": ["finanse"]}, 'no group or person "finanse" .did you mean "finance"'),
        ("ann bob lea", {"approvers": ["finance"], "quorum": 3}, "can never be met, since 2 may"),
        ("ann bob", {"approvers": ["finance", "ann"], "quorum": 3}, "since 2 may"),
        ("ann bob", {"quorum": 2, "not_requester": True}, "one of them would be the requester"),
        ("ann portal", {"approvers": ["ann"], "quorum": 2}, "since 1 may"),
        ("ann bob sam", {"approvers": ["finance"], "quorum": 2, "not_requester": True}, None),
        ("portal", {"approvers": ["anyone"], "quorum": 9}, None),
        ("", {}, None),
    ],
)
def test_a_rule_that_nobody_could_meet_is_refused_at_load(office, bank, tmp_path, names, rule, fault):
    def load():
        approvers, rules = (
            {name: office.approvers[name] for name in names.split()},
            [{"tool": "pay", "then": "ask"} | rule],
        )
        JalonPlugin(home=tmp_path, tools=bank.tools, approvers=approvers, policy={"rules": rules})

    if fault is None:
        return load()
    with pytest.raises(JalonError, match=fault):
        load()


def test_faulty_approvers_are_refused_at_load(office, tmp_path):
    ann = office.approvers["ann"]
    for approvers, fault in [
        ({"ann": ann, "bob": ann}, "have the same key"),
        ({"ann": ann, "Ann": office.approvers["bob"]}, "listed twice"),
        ({"finance": ann}, "also the name of a group"),
        ({"ann": {}}, "needs a `key`"),
        ({"ann": {"key": office.folder / "ann.pem"}}, "not an Ed25519 public key"),
        ({"ann": {"key": office.folder / "lost.pub.pem"}}, "cannot read the key"),
    ]:
        with pytest.raises(JalonError, match=fault):
            JalonPlugin(home=tmp_path, approvers=approvers)


@pytest.mark.parametrize("configured", ["approvers: {ann: {key: keys/ann.pub.pem}}", "{}"])
async def test_the_file_tools_reach_no_key(office, tmp_path, configured):
    (tmp_path / "jalon.yaml").write_text(configured)
    (tmp_path / "notes.txt").write_text("open")
    read = await JalonPlugin.from_config(tmp_path).toolbox.get("file_read")
    assert "open" in str(await read.bind({"path": "notes.txt"}).call(tool_context()))
    for path in "keys/ann.pem", "keys/ann.pub.pem", "keys/bob.pem":
        with pytest.raises(ToolError, match="no tool may reach"):
            await read.bind({"path": path}).call(tool_context())
