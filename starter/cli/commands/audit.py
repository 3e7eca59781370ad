"""`jalon audit`: reads, verifies and exports the signed journals."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from .options import ConfigOption, JsonFlag, RunArgument
from .registration import Exit, command, group, subgroup

if TYPE_CHECKING:
    from ....core.journal.hash_chain import Verification

app = group()
audit = subgroup(app, "audit", "Read, verify and export the signed journals.", "Records")


@command(audit)
def show(run: RunArgument, config: ConfigOption = None, as_json: JsonFlag = False) -> None:
    """Print a run's journal, an entry a line, without verifying it."""
    from ....core.base.errors import JalonError
    from .. import output
    from ..actions.find import existing_store
    from ..views.records import entry_row

    with existing_store(config) as store:
        entries = store.journal.entries(run)
        if (first := next(entries, None)) is None:
            raise JalonError(f'the store has no run "{run}": `jalon list` shows those that it has')
        if as_json:
            output.show_json([first, *entries])
        else:
            output.show(map(entry_row, chain([first], entries)))


@command(audit)
def verify(
    run: Annotated[str | None, Argument(metavar="RUN", help="With its children. By default, every run.")] = None,
    file: Annotated[Path | None, Option("--file", metavar="FILE", help="Check an export instead of the store.")] = None,
    keys: Annotated[
        list[Path] | None, Option("--key", metavar="PUBLIC.pem", help="Trust only these keys. Repeatable.")
    ] = None,
    config: ConfigOption = None,
    as_json: JsonFlag = False,
) -> Exit:
    """Check that journals are whole, unedited and signed."""
    from ....core.base.errors import JalonError
    from ..output import say, show_either
    from ..views.records import verification_row
    from ..views.text import counted

    if run and file:
        raise JalonError("give a run or --file, not both")
    found = [_verify_file(file, keys, config)] if file else list(_verify_store(run, keys, config))
    bad = sum(not each.ok for each in found)
    runs = [each.model_dump() | {"ok": each.ok} for each in found]
    show_either(as_json, {"ok": not bad, "runs": runs}, map(verification_row, found))
    if len(found) != 1:
        say(f"{counted(len(found), 'journal')} checked, ", (f"{bad:,} broken", "red") if bad else "none broken")
    return Exit.FAILED if bad else Exit.DONE


@command(audit)
def export(run: RunArgument, config: ConfigOption = None, as_json: JsonFlag = False) -> None:
    """Write a run's journal as JSON Lines, to be verified on any machine."""
    from ..actions.find import existing_store

    with existing_store(config) as store:
        for record in store.journal.export(run):
            print(record)


@command(audit)
def key(config: ConfigOption = None, as_json: JsonFlag = False) -> None:
    """Print the public key that verifies this project's journals."""
    from ....core.base.errors import JalonError
    from ..actions.find import opened_store
    from ..output import show_json

    with opened_store(config) as store:
        if not store.keys.exists():
            raise JalonError(f"there is no signing key in {store.keys.folder} yet: the first run makes one")
        if as_json:
            show_json({"id": store.keys.signer.id, "pem": store.keys.public_pem()})
        else:
            print(store.keys.public_pem(), end="")


def _verify_store(run: str | None, keys: Iterable[Path] | None, config: Path | None) -> "Iterator[Verification]":
    from ....activities.store.keys import load_public_keys
    from ..actions.find import existing_store

    with existing_store(config) as store:
        trusted, journal = load_public_keys(keys) if keys else store.keys.trusted(), store.journal
        names = [run, *(child.id for child in journal.listings(root=run, limit=None))] if run else journal.run_ids()
        yield from (journal.verify(name, trusted) for name in names)


def _verify_file(file: Path, keys: Iterable[Path] | None, config: Path | None) -> "Verification":
    from ....activities.store.journal import Journal
    from ....activities.store.keys import load_public_keys
    from ....core.base.errors import JalonError
    from ..actions.find import opened_store

    if keys:
        trusted = load_public_keys(keys)
    else:
        with opened_store(config) as store:
            if not (trusted := store.keys.trusted()):
                raise JalonError("there is no key here to verify with: give the signer's, with --key PUBLIC.pem")
    try:
        with file.open(encoding="utf-8-sig", errors="replace") as lines:
            return Journal.verify_lines(lines, trusted)
    except OSError as error:
        raise JalonError(f"{file}: {error.strerror}") from None
