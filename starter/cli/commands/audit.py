"""`jalon audit`: reads, verifies and exports the signed journals."""

from itertools import chain
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from .options import ConfigOption, JsonFlag, RunArgument
from .registration import Exit, command, group, subgroup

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
    approvers: Annotated[
        list[str] | None,
        Option("--approver", metavar="NAME=PUBLIC.pem", help="Believe only these approvers' keys. Repeatable."),
    ] = None,
    config: ConfigOption = None,
    as_json: JsonFlag = False,
) -> Exit:
    """Check that journals are whole, unedited and signed, and that their runs kept the guarantees."""
    from ..actions.verify import verify_journals

    return verify_journals(run, file, keys, config, approvers or (), as_json=as_json)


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
