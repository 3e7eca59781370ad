"""`jalon audit verify`: that each journal is sound, and that its run kept the guarantees."""

import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ....activities.approvers.keyring import public_key_in
from ....activities.store.audit import tree_breaches, verify_run
from ....activities.store.journal import Journal
from ....activities.store.keys import load_public_keys
from ....core.base.data import JsonObject
from ....core.base.errors import JalonError
from ....core.journal.verification import Verification
from ....core.runs.guarantees import Breach, breaches, is_checked
from ....core.runs.signed_guarantees import ApproverKeys
from ..commands.registration import Exit
from ..output import say, show_either
from ..views.records import guarantee_rows, verification_row
from ..views.text import counted
from .find import existing_store, opened_store


class Audit(NamedTuple):
    chain: Verification
    breaches: list[Breach] | None
    """None if they were not looked for: the chain is broken, its data cannot be read, or the run is too old."""

    @property
    def ok(self) -> bool:
        return self.chain.ok and not self.breaches


def verify_journals(
    run: str | None,
    file: Path | None,
    keys: Sequence[Path] | None,
    config: Path | None,
    approvers: Sequence[str],
    *,
    as_json: bool,
) -> Exit:
    if run and file:
        raise JalonError("give a run or --file, not both")
    believed = _approver_keys(approvers) or None
    found = [_audit_file(file, keys, config, believed)] if file else list(_audit_store(run, keys, config, believed))
    bad = sum(not each.ok for each in found)
    runs = [each.chain.model_dump() | {"ok": each.ok, "breaches": each.breaches} for each in found]
    rows = (row for each in found for row in (verification_row(each.chain), *guarantee_rows(each.breaches)))
    show_either(as_json, {"ok": not bad, "runs": runs}, rows)
    if len(found) != 1:
        unverified = sum(bool(each.chain.unknown_keys) for each in found)
        broken = (f"{bad - unverified:,} broken", "red") if bad > unverified else "none broken"
        keyless = f", {unverified:,} not verified for want of a key" if unverified else ""
        say(f"{counted(len(found), 'journal')} checked, ", broken, keyless)
    return Exit.FAILED if bad else Exit.DONE


def _approver_keys(pairs: Iterable[str]) -> ApproverKeys:
    keys: dict[str, list[str]] = {}
    for pair in pairs:
        name, _, path = pair.partition("=")
        if not (name and path):
            raise JalonError(f'--approver "{pair}": write NAME=PUBLIC.pem')
        keys.setdefault(name, []).append(public_key_in(Path(path).expanduser()))
    return keys


def _audit_store(
    run: str | None, keys: Iterable[Path] | None, config: Path | None, approvers: ApproverKeys | None
) -> Iterator[Audit]:
    with existing_store(config) as store:
        trusted, journal = load_public_keys(keys) if keys else store.keys.trusted(), store.journal
        names = [run, *journal.children(run)] if run else journal.run_ids()
        chains = {name: verify_run(store, name, trusted) for name in names}
        roots = {name: _root_of(journal, name) if chain.readable else None for name, chain in chains.items()}
        trees = {root: _breaches_of(journal, root, approvers) for root in set(roots.values()) if root}
        for name, chain in chains.items():
            of_tree = trees.get(roots[name] or "")
            yield Audit(chain, of_tree and [breach for breach in of_tree if breach.run == name])


def _root_of(journal: Journal, run: str) -> str:
    return next((first.get("root") or run for first in journal.events(run, 0, 1)), run)


def _breaches_of(journal: Journal, root: str, approvers: ApproverKeys | None) -> list[Breach] | None:
    try:
        return tree_breaches(journal, root, approvers)
    except (JalonError, ValueError, LookupError):  # another journal of the tree is broken, and its own row says so
        return None


def _audit_file(file: Path, keys: Iterable[Path] | None, config: Path | None, approvers: ApproverKeys | None) -> Audit:
    if keys:
        trusted = load_public_keys(keys)
    else:
        with opened_store(config) as store:
            if not (trusted := store.keys.trusted()):
                raise JalonError("there is no key here to verify with: give the signer's, with --key PUBLIC.pem")
    try:
        with file.open(encoding="utf-8-sig", errors="replace") as lines:
            kept = list(lines)
    except OSError as error:
        raise JalonError(f"{file}: {error.strerror}") from None
    chain = Journal.verify_lines(kept, trusted)
    events = _standing_events(kept) if chain.ok else []
    return Audit(chain, breaches({chain.run or "": events}, approvers) if is_checked(events) else None)


def _standing_events(lines: Iterable[str]) -> list[JsonObject]:
    """Of a sound export, without those that a reset abandoned."""
    events: list[JsonObject] = []
    for record in (json.loads(line) for line in lines if line.strip()):
        if record.get("position") is not None:
            events.append(record["event"])
        elif "event" in record:
            del events[record["event"]["to"] :]
    return events
