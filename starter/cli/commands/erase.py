"""`jalon erase`: removes the data of runs that have ended."""

from typing import Annotated

from typer import Argument, Option

from .options import ConfigOption, JsonFlag
from .registration import Exit, command, group

app = group()


@command(app, "Records")
async def erase(
    runs: Annotated[list[str] | None, Argument(metavar="[RUN]...", help="Runs by id.", show_default=False)] = None,
    subject: Annotated[str | None, Option("--subject", metavar="ID", help="The runs that have this subject.")] = None,
    thread: Annotated[str | None, Option("--thread", metavar="ID", help="The runs of this thread.")] = None,
    days: Annotated[float | None, Option(metavar="N", min=0, max=36_500, help="Those that ended so long ago.")] = None,
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask first.")] = False,
    config: ConfigOption = None,
    as_json: JsonFlag = False,
) -> Exit:
    """Remove the data of ended runs for good, with their children and retries.

    \b
      jalon erase --subject customer-17
      jalon erase --days 365 --yes
    """
    from ..actions.erase import erase_runs

    return await erase_runs(config, runs or [], subject, thread, days, yes=yes, as_json=as_json)
