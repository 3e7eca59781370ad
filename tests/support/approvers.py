"""Approvers with real keys."""

from jalon.starter import Signer

GROUPS = {"ann": ["finance"], "bob": ["finance"], "cy": ["finance"], "lea": ["leads"], "sam": []}
POLICY = {
    "rules": [
        {"tool": "pay", "when": "args.amount > 9000", "then": "deny"},
        {"tool": "pay", "when": "args.amount <= 20", "then": "allow"},
        {"tool": "pay", "when": "args.amount <= 200", "then": "ask", "approvers": ["leads"]},
        {"tool": "pay", "then": "ask", "approvers": ["finance"], "quorum": 2, "not_requester": True},
    ]
}


class Office:
    """`office.ann` is her signer, and `office.approvers` is what a worker is given. It lacks the `stranger`."""

    def __init__(self, folder):
        self.folder = folder
        for name in (*GROUPS, "portal", "stranger"):
            setattr(self, name, Signer.create(folder / f"{name}.pem"))
        self.approvers = {name: {"key": self.public(name), "groups": groups} for name, groups in GROUPS.items()}
        self.approvers["portal"] = {"key": self.public("portal"), "vouches": True}

    def public(self, name):
        return self.folder / f"{name}.pub.pem"
