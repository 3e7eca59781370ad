"""Starts the refund plan from Python, approves it, and prints the result. Run it with `python start.py`."""

import asyncio
from pathlib import Path

from jalon.starter import Jalon

HERE = Path(__file__).parent


async def main() -> None:
    jalon = await Jalon.connect(HERE)
    async with jalon.worker():  # In production, `jalon worker` runs by itself.
        run = await jalon.start(plan=HERE / "refund.yaml", inputs={"order": "1042"})
        print("Temporal UI:", run.url)

        if gate := await run.next_gate():
            print("Approving the writes:", ", ".join(gate.writes))
            await run.approve(gate.id, by="start.py")

        report = await run.result()
        print(f"{report.status}: {report.reason or report.result}")


if __name__ == "__main__":
    asyncio.run(main())
