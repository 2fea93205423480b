"""The populations and worlds that results are held against."""

from collections import Counter
from datetime import date, timedelta

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from iatro.lake.engine import Engine
from iatro.settings.drugs import Drugs
from iatro_jobs.simulate import simulate
from iatro_synth.claims.parameters import load_parameters
from iatro_synth.claims.scenario import Scenario
from iatro_synth.claims.world import Block
from iatro_synth.validation.plan import load_plan
from iatro_synth.validation.population import Population

INDEX = date(2020, 6, 1)
WORLDS = {name: load_parameters(each.file) for name, each in load_plan("full").experiments.items()}
COURSE = st.tuples(
    st.sampled_from(["N05AH02", "N05AN01", "A10BA02"]), st.integers(-80, 5), st.integers(0, 70)
)


@given(st.lists(COURSE, min_size=1, max_size=5))
def test_true_windows_equal_a_count_day_by_day(courses):
    expected, rows = Counter(), []
    for mg_day, (atc, first, more) in enumerate(courses, 1):
        rows.append(("p", atc, INDEX + timedelta(first), INDEX + timedelta(first + more), float(mg_day)))
        for day in range(first, first + more + 1):
            if -60 <= day < 0 and atc != "A10BA02":
                expected[atc] += mg_day * (5 if day >= -30 else 1) / 6 / 30
    doses = pl.DataFrame(rows, ["person_id", "atc", "first_day", "last_day", "mg_day"], orient="row")
    in_two_sets = pl.LazyFrame({"person_id": ["p", "p"], "index_date": INDEX})
    windows = Population(doses, pl.DataFrame()).true_windows(in_two_sets, Drugs()).collect()
    assert dict(windows["atc", "smoothed_mg_day"].rows()) == pytest.approx(dict(expected))


def test_a_population_is_the_one_that_simulate_writes(tmp_path):
    Population.simulate(Scenario(200, seed=5), tmp_path / "own")
    simulate(tmp_path / "sim", 200, 5, "plain", file_type="parquet", engine=Engine(spark=False))
    files = sorted((tmp_path / "sim" / "extract").glob("*.parquet"))
    assert len(files) == 5
    for file in files:
        assert_frame_equal(pl.read_parquet(tmp_path / "own" / file.name), pl.read_parquet(file))


def test_admissions_for_other_reasons_carry_no_event():
    block = Block(Scenario(2000, parameters=WORLDS["other-admissions"]), 0)
    risks = block.events.join(block.stays, on="stay")
    assert 0.05 < risks["by_drug"].mean() < 0.5
    assert risks.filter("by_drug")["risk"].max() == 0 < risks.filter(~pl.col("by_drug"))["risk"].min()
    assert not Block(Scenario(500), 0).stays["by_drug"].any()


def test_the_flat_world_changes_only_the_timing():
    expected = [each.model_copy(update={"timing": "cumulative"}) for each in WORLDS["planted"].effects]
    assert list(WORLDS["flat"].effects) == expected


def test_the_drugs_that_hostile_worlds_call_harmless_have_no_planted_effect():
    harmful = {each.atc for each in WORLDS["planted"].effects}
    pairs = WORLDS["co-prescribed"].companions
    assert {pair.atc for pair in pairs} <= harmful
    assert not harmful & {pair.companion for pair in pairs}
    assert not harmful & {each.atc for each in WORLDS["other-admissions"].admission_effects}
