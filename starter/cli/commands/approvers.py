"""`jalon approver`: the keys with which people sign their decisions."""

from typing import Annotated

from typer import Argument

from .options import ConfigOption, JsonFlag
from .registration import command, group, subgroup

app = group()
approver = subgroup(app, "approver", "Make the keys with which people sign their decisions.", "Decisions")


@command(approver)
def new(
    name: Annotated[str, Argument(metavar="NAME", help="Of a person, or of an application that vouches for people.")],
    config: ConfigOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Write keys/NAME.pem, which git ignores, and keys/NAME.pub.pem."""
    from ....worker.configuration import load_project
    from ..actions.approver import new_key
    from ..output import say, show_json

    folder = load_project(config).key_folder
    private, public = new_key(folder, name)
    if as_json:
        return show_json({"name": name, "private": str(private), "public": str(public)})
    say(f"Wrote {private}. Only {name} should have it: it signs with --key, or JALON_KEY.")
    say(f"Wrote {public}. Add it to jalon.yaml, and restart the workers:")
    print(f'approvers:\n  "{name}": {{key: {folder.name}/{public.name}}}')
