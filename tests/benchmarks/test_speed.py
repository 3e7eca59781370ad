"""The speed benchmark still runs, and still notices a wrong result. Nothing here is timed."""

from xml.etree import ElementTree

import pytest

from benchmarks.speed import on_jalon, on_policy, on_temporal
from benchmarks.speed.chart import chart
from benchmarks.speed.figures import Figures, at_least, at_most
from benchmarks.speed.lanes import timed
from benchmarks.speed.races import POLICY_RACE, RACES
from benchmarks.speed.scale import checking
from benchmarks.speed.work import Work

SMALL = Work.idle(2, chains=2)


@pytest.mark.parametrize(("lane", "module"), [("jalon", on_jalon), ("policy", on_policy), ("temporal", on_temporal)])
async def test_each_form_that_a_race_names_does_the_work(lane, module, temporal, tmp_path):
    races = [*RACES.values(), POLICY_RACE]
    forms = {form for race in races for each in race.entrants if each.lane == lane for form in each.forms}
    async with module.engine(tmp_path, temporal.address) as prepare:
        results = {form: await prepare(SMALL, form)(5) for form in sorted(forms)}
    assert forms and results == dict.fromkeys(forms, SMALL.expected(5))


async def test_an_engine_that_skips_a_step_gets_no_time():
    async def skipping(seed):
        return Work.idle(1, chains=2).expected(seed)

    with pytest.raises(RuntimeError, match="is not"):
        await timed(SMALL, skipping)


async def test_a_long_plan_is_validated_and_scheduled_whole():
    assert [*(await checking(None, steps=100)).samples] == ["one chain", "50 chains"]


def test_a_row_prints_its_medians_and_says_what_it_missed():
    row = Figures("A row", {"Jalon": [0.3, 0.1, 0.2]}, [at_most("cost", 1.31, 1.3), at_least("rate", 0.8, 0.8)])
    assert [" ".join(line.split()) for line in str(row).splitlines()] == [
        "A row",
        "Jalon 200 ms (3 times, 100 to 300)",
        "cost 1.31× MISSED: at most 1.3×",
        "rate 0.80× met: at least 0.8×",
    ]


def test_the_bars_are_in_proportion_from_zero():
    image = ElementTree.fromstring(chart([Figures("A & B", {"DBOS": [0.4], "Jalon": [0.1]}, [])]))
    bars = {each.get("class"): float(each.get("width")) for each in image.iterfind("{*}rect[@class]")}
    assert bars["peer"] == 4 * bars["jalon"]
