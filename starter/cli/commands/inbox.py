"""The web inbox: `jalon inbox` and `jalon sign-in`."""

from typing import Annotated

from typer import Option

from .options import ConfigOption, JsonFlag, KeyOption
from .registration import command, group

app = group()
SECTION = "Services"
PORT = 8234

ByOption = Annotated[str | None, Option("--by", metavar="NAME", help="Whom the link signs in. [default: your login]")]
UrlOption = Annotated[
    str | None, Option("--url", metavar="URL", help="The address at which people reach it. [default: `inbox_url`]")
]


@command(app, SECTION)
async def inbox(
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="0 takes any that is free.")] = PORT,
    host: Annotated[str, Option(metavar="ADDRESS", help="The address to listen on.")] = "127.0.0.1",
    url: UrlOption = None,
    key: KeyOption = None,
    by: ByOption = None,
    config: ConfigOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Serve the web inbox until stopped, and print a link that signs you in."""
    from ....worker.configuration import load_project
    from ..actions.inbox import serve_inbox

    await serve_inbox(load_project(config), host, port, url, key, by, as_json)


@command(app, SECTION, name="sign-in")
def sign_in(
    port: Annotated[int, Option(metavar="N", min=1, max=65535, help="The one that `jalon inbox` was given.")] = PORT,
    url: UrlOption = None,
    key: KeyOption = None,
    by: ByOption = None,
    config: ConfigOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Print a link that signs one person in to the running inbox, once."""
    from ....worker.configuration import load_project
    from ..actions.inbox import links_of, show_link, signer_of

    show_link(links_of(load_project(config), url, signer_of(key), port), by, as_json)
