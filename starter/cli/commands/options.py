"""The arguments and options that several commands take. `settings` reads what was typed into them."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

ConfigOption = Annotated[
    Path | None, Option("--config", "-c", metavar="PATH", help="A jalon.yaml, or its folder. [env: JALON_CONFIG]")
]
JsonFlag = Annotated[bool, Option("--json", help="Print the result as JSON.")]
RunArgument = Annotated[str, Argument(metavar="RUN", help="The run's id, as `jalon list` shows it.")]

IdOption = Annotated[str | None, Option("--id", metavar="ID", help="Name the run. If the id exists, attach to it.")]
ThreadOption = Annotated[str | None, Option("--thread", metavar="NAME", help="The conversation to go on with.")]
AgentOption = Annotated[str | None, Option("--agent", "-a", metavar="NAME", help="An agent of the configuration.")]
ModelOption = Annotated[str | None, Option("--model", "-m", metavar="NAME", help="A model, such as ollama:smollm3.")]
TierOption = Annotated[
    str | None, Option("--tier", metavar="TIER", help="assisted, supervised, bounded_autonomous or long_autonomous.")
]
BudgetOption = Annotated[
    list[str] | None,
    Option(
        "--budget",
        metavar="PRESET|KEY=N",
        help="strict, default or permissive; or a limit on steps, tool_calls, wall_time, tokens, depth, spawns "
        "or cost (US dollars). Repeatable.",
    ),
]
LockOption = Annotated[
    str | None, Option("--lock", metavar="NAME", help="Wait for the earlier runs with this name to end.")
]
InputOption = Annotated[
    list[str] | None,
    Option("--input", "-i", metavar="NAME=VALUE", help="An input, as typed. NAME:=JSON gives data. Repeatable."),
]
ContextOption = Annotated[
    list[str] | None, Option("--context", metavar="NAME=VALUE", help="Data for tools, hidden from models. Repeatable.")
]

UntrustedOption = Annotated[
    list[str] | None,
    Option("--untrusted", metavar="NAME", help='An input that came from outside, or "request". Repeatable.'),
]

KeyOption = Annotated[
    Path | None, Option("--key", metavar="FILE", help="An approver's private key, to sign with. [env: JALON_KEY]")
]
RequesterOption = Annotated[str | None, Option("--by", metavar="NAME", help="Who asks. By default, your login name.")]
SubjectOption = Annotated[
    str | None, Option("--subject", metavar="ID", help="Whom it is about, so that `jalon erase --subject` finds it.")
]

YesFlag = Annotated[bool, Option("--yes", "-y", help="Approve plan, confirm and review gates without asking.")]
YesPlanFlag = Annotated[bool, Option("--yes-plan", help="Approve only plan gates without asking.")]
DetachFlag = Annotated[bool, Option("--detach", "-d", help="Do not follow the run; `jalon worker` carries it on.")]
