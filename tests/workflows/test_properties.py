"""Random plans, on the real engine."""

import asyncio
import random
from collections import defaultdict

from jalon.activities import ToolContext, tool
from tests.support.bank import plan, step

SEEDS = range(12)


def random_plan(rng):
    steps = []
    for n in range(rng.randint(2, 9)):
        earlier = [each["id"] for each in steps]
        reads, waits = (rng.sample(earlier, min(len(earlier), rng.randint(0, most))) for most in (2, 1))
        name = rng.choice(["look", "look", "peek", "peek", "change"])
        steps.append(step(f"s{n}", name, after=waits, name=f"s{n}", seen=[f"{{{{{each}}}}}" for each in reads]))
    return rng.sample(steps, len(steps))


class World:
    """For each run, when its calls began and ended. A read sees how many writes there have been."""

    def __init__(self):
        self.moments, self.writes = defaultdict(list), defaultdict(list)

        async def call(ctx: ToolContext, name: str, seen: list) -> list:
            self.moments[ctx.run_id].append((name, "began"))
            for _ in range(random.Random(name).randint(0, 40)):
                await asyncio.sleep(0)
            self.moments[ctx.run_id].append((name, "ended"))
            return [name, len(self.writes[ctx.run_id]), seen]

        async def change(ctx: ToolContext, name: str, seen: list) -> list:
            self.writes[ctx.run_id].append(name)
            return await call(ctx, name, seen)

        self.tools = [
            tool(call, name="look", read_only=True),
            tool(call, name="peek", read_only=True, quick=True),
            tool(change),
        ]


def check_order(steps, moments, at_once):
    position = {moment: n for n, moment in enumerate(moments)}
    assert len(position) == len(moments), "a step ran twice"
    for each in (each for each in steps if (each["id"], "began") in position):
        began = position[each["id"], "began"]
        for name in (*each.get("depends_on", ()), *(reference.strip("{}") for reference in each["args"]["seen"])):
            assert position[name, "ended"] < began
        busy = sum(1 if what == "began" else -1 for _, what in moments[:began])
        assert busy < at_once
        if each["tool"] == "change":
            assert (busy, position[each["id"], "ended"]) == (0, began + 1)


async def test_dependencies_and_limits_hold_writes_run_alone_and_eager_changes_no_result(rehearse):
    world = World()
    jalon = await rehearse(tools=world.tools)

    async def run(steps, **options):
        report = await (
            await jalon.start(plan=plan(*steps), tier="long_autonomous", max_parallel=3, **options)
        ).result()
        check_order(steps, world.moments[report.id], 3)
        return report

    for seed in SEEDS:
        rng = random.Random(seed)
        steps = random_plan(rng)
        limit = rng.randrange(len(steps))
        level, eager, short = await asyncio.gather(
            run(steps), run(steps, eager=True), run(steps, eager=seed % 2 == 0, budget={"tool_calls": limit})
        )
        outputs = [{name: each.output for name, each in report.steps.items()} for report in (level, eager)]
        assert (level.status, outputs[0], world.writes[level.id]) == (
            "completed",
            outputs[1],
            world.writes[eager.id],
        ), seed
        assert (short.exhausted, len(world.moments[short.id])) == ("tool_calls", 2 * limit), seed
