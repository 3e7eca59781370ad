"""`python -m benchmarks.explore`. It exits with 1 if the real code has a violation, or a planted bug is missed."""

import argparse
import gc
import sys
import time
from concurrent.futures import ProcessPoolExecutor

from benchmarks.explore.bugs import BUGS, explore_with_bug
from benchmarks.explore.search import SCENARIOS, SHARED_SCENARIOS, Result, explore


def _show(title: str, result: Result, *, story: bool) -> None:
    print(f"  {title:30} {result.states:>9,} states  {result.violation or 'no violation'}", flush=True)
    for line in result.story if story else ():
        print(f"      {line}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=2, help="the most in any one story")
    parser.add_argument("--stories", action="store_true", help="tell how each planted bug shows, too")
    given, began = parser.parse_args(), time.monotonic()
    groups = (
        ("one run", SCENARIOS, given.faults),
        ("two runs, one of which may be terminated,", SHARED_SCENARIOS, max(given.faults - 1, 0)),
    )
    sound, states = True, 0
    # A search keeps every state that it meets, and the garbage collector would go through them too often.
    with ProcessPoolExecutor(initializer=gc.set_threshold, initargs=(100_000,), max_tasks_per_child=1) as pool:
        searches = {each: pool.submit(explore, each, faults) for _, scenarios, faults in groups for each in scenarios}
        with_bugs = pool.map(explore_with_bug, BUGS)
        for runs, scenarios, faults in groups:
            print(f"The real code, for {runs} with up to {faults} faults:")
            for scenario in scenarios:
                _show(str(scenario), result := searches[scenario].result(), story=True)
                sound, states = sound and not result.violation, states + result.states
        print("With a bug planted:")
        for name, result in zip(BUGS, with_bugs, strict=True):
            _show(name, result, story=given.stories)
            sound = sound and bool(result.violation)
    print(f"{states:,} states of the real code; {time.monotonic() - began:.0f} s in all")
    return 0 if sound else 1


if __name__ == "__main__":
    sys.exit(main())
