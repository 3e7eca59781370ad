"""Starts runs with the released commit, stops at their gates, and finishes them with the working tree."""

import asyncio
import json
import os
import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.released.checkout import RELEASE, checked_out
from tests.released.in_flight import SCENARIOS, finish
from tests.released.workspace import create, effects, environment, run_module, working
from tests.support.postgres import database

PATIENCE_SECONDS = 120


def expect_once(folder: Path, expected: list[str]) -> None:
    found = Counter(effects(folder))
    del found["counted the stock"]  # a specialist's scheduled read
    if found != Counter(expected):
        extra, missing = found - Counter(expected), Counter(expected) - found
        raise SystemExit(f"writes made too often: {list(extra)}; writes not made: {list(missing)}")


async def finish_all(folder: Path) -> None:
    async def finish_one(name: str) -> None:
        try:
            await asyncio.wait_for(finish(jalon.get(name), SCENARIOS[name]), PATIENCE_SECONDS)
        except TimeoutError:
            raise AssertionError(f"{name} did not end: {await jalon.get(name).report()!r}") from None
        print(f"  {name}", flush=True)

    async with working(folder) as jalon:
        await asyncio.gather(*map(finish_one, SCENARIOS))


def verify_journals(folder: Path) -> int:
    found = json.loads(run_module("command", folder, "audit", "verify", "--json"))["runs"]
    sound = {each["run"] for each in found if each["ok"] and each["complete"]}
    if bad := {*SCENARIOS, *(each["run"] for each in found)} - sound:
        raise SystemExit(f"these journals are missing, broken or still open: {sorted(bad)}")
    return len(sound)


def upgrade(release: Path, name: str, url: str | None = None) -> None:
    before = [effect for each in SCENARIOS.values() for effect in each.effects_before]
    after = [effect for each in SCENARIOS.values() for effect in each.effects_after]
    with TemporaryDirectory(prefix="jalon-upgrade-") as temporary:
        folder = create(Path(temporary))
        if url:
            with (folder / "jalon.yaml").open("a") as configuration:
                configuration.write(f"store: {url}\n")
        try:
            run_module("release", "start", folder, release=release)
            expect_once(folder, before)
            print(f"{name}: {RELEASE} left {len(SCENARIOS)} runs in flight. The working tree finishes:", flush=True)
            asyncio.run(finish_all(folder))
            expect_once(folder, before + after)
            journals = verify_journals(folder)
            if (folder / ".jalon" / "jalon.db").exists() == bool(url):
                raise SystemExit(f"the runs were not stored in {name}")
        finally:
            run_module("command", folder, "server", "stop")
    print(f"{name}: each of {len(before + after)} writes happened once, and {journals} journals verify", flush=True)


def main(stores: list[str]) -> None:
    if unknown := set(stores) - {"sqlite", "postgresql"}:
        raise SystemExit(f"there is no store {unknown.pop()}: choose sqlite or postgresql")
    own = environment()
    os.environ.clear()
    os.environ.update(own)
    with checked_out() as release:
        if "sqlite" in stores:
            upgrade(release, "SQLite")
        if "postgresql" in stores:
            with database() as url:
                upgrade(release, "PostgreSQL", url)


if __name__ == "__main__":
    main(sys.argv[1:] or ["sqlite", "postgresql"])
