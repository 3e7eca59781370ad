"""A conversation in the terminal."""

from . import options as o
from .registration import command, group
from .runs import SECTION

app = group()


@command(app, SECTION)
async def chat(
    thread: o.ThreadOption = None,
    agent: o.AgentOption = None,
    model: o.ModelOption = None,
    tier: o.TierOption = None,
    budget: o.BudgetOption = None,
    context: o.ContextOption = None,
    by: o.RequesterOption = None,
    key: o.KeyOption = None,
    yes: o.YesFlag = False,
    config: o.ConfigOption = None,
    as_json: o.JsonFlag = False,
) -> int:
    """Talk with an agent that remembers. Each line is a run of one thread."""
    from ..actions.chat import hold_conversation
    from ..arguments import read_options, read_pairs, sender
    from ..follow.follow import FollowOptions

    return await hold_conversation(
        config,
        thread,
        FollowOptions(yes, as_json=as_json, key=key),
        agent=agent,
        context=read_pairs("--context", context),
        by=sender(by),
        options=read_options(model=model, tier=tier, budget=budget, answer=True, stream=True),
    )
