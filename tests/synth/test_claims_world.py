"""What happens to simulated people, checked from outside the code that drew it."""

from collections import defaultdict
from datetime import timedelta

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from iatro.settings.design import DesignSettings
from iatro_synth.claims.arrays import Timeline
from iatro_synth.claims.parameters import Parameters
from iatro_synth.claims.products import products
from iatro_synth.claims.scenario import Scenario
from iatro_synth.claims.truth import true_doses, true_effects, true_risks
from iatro_synth.claims.world import Block


@pytest.fixture(scope="module")
def blocks():
    scenario = Scenario(persons=16_000)
    return [Block(scenario, number) for number in scenario.blocks]


@pytest.fixture(scope="module")
def paperwork(blocks):
    return blocks[0].paperwork()


def world(persons=2_000, **parameters):
    return Block(Scenario(persons, parameters=Parameters.model_validate(parameters)), 0)


def mean_dose(admissions, doses, weights):
    """By the overlap of dates, with none of the simulator's running totals."""
    pairs = admissions.unique("stay_id").join(doses, on="person_id")
    mg_day = 0
    for back, weight in enumerate(weights):
        first = pl.max_horizontal("first_day", pl.col("admitted") - timedelta(30 * back + 30))
        last = pl.min_horizontal("last_day", pl.col("admitted") - timedelta(30 * back + 1))
        days = ((last - first).dt.total_days() + 1).clip(0)
        mg_day += weight / sum(weights) * days * pl.col("mg_day") / 30
    means = pairs.group_by("stay_id").agg(dose=mg_day.sum())
    return admissions.join(means, on="stay_id", how="left", maintain_order="left")["dose"].fill_null(0)


def test_every_planted_odds_ratio_acts_and_a_harmless_drug_does_not(blocks):
    parameters = blocks[0].scenario.parameters
    risks, doses = pl.concat(map(true_risks, blocks)), pl.concat(map(true_doses, blocks))
    harmless = {"atc": "N05AH03", "timing": "acute", "unit_mg_day": 10, "odds_ratio": 1}
    for (outcome,), planted in true_effects(parameters).group_by("outcome"):
        admissions, effects = risks.filter(outcome=outcome), [*planted.to_dicts(), harmless]
        units = [
            mean_dose(admissions, doses.filter(atc=each["atc"]), parameters.timings[each["timing"]])
            / each["unit_mg_day"]
            for each in effects
        ]
        fit = sm.Logit(admissions["occurred"].to_numpy(), sm.add_constant(np.column_stack(units))).fit(disp=0)
        for each, estimate, error in zip(effects, fit.params[1:], fit.bse[1:], strict=True):
            assert estimate == pytest.approx(np.log(each["odds_ratio"]), abs=3.5 * error), (outcome, each)
            assert each["odds_ratio"] < 1.3 or estimate > 4 * error, (outcome, each)


def test_an_effect_multiplies_the_odds_exactly_and_changes_nothing_else():
    effect = {"atc": "N05AN01", "outcome": "seizures", "odds_ratio": 2, "unit_mg_day": 400}
    planted, null = world(effects=[effect | {"timing": "cumulative"}]), world(effects=[])
    assert_frame_equal(true_doses(planted), true_doses(null))
    risks, base = true_risks(planted), true_risks(null)
    dose = mean_dose(risks, true_doses(planted).filter(atc="N05AN01"), [1] * 18)
    ratio = risks["risk"] / (1 - risks["risk"]) / (base["risk"] / (1 - base["risk"]))
    expected = 2 ** (dose / 400 * (risks["outcome"] == "seizures"))
    assert expected.max() > 2
    np.testing.assert_allclose(ratio, expected, rtol=1e-6)


def test_a_drug_can_cause_admissions():
    effect = {"atc": "N05AH03", "rate_ratio": 2, "unit_mg_day": 10, "timing": "acute"}

    def share_of_admissions_on_the_drug(block):
        admissions = true_risks(block).filter(outcome="seizures")
        return (mean_dose(admissions, true_doses(block).filter(atc="N05AH03"), [1]) > 0).mean()

    shares = [share_of_admissions_on_the_drug(world(admission_effects=each)) for each in ([], [effect])]
    assert shares[1] > 1.3 * shares[0]


def test_events_are_coded_as_the_default_study_looks_for_them(blocks, paperwork):
    """An event that is coded but did not occur, or the reverse, would bias every odds ratio."""
    stays = paperwork.records["stay"].implode()
    for name, outcome in DesignSettings().outcomes.items():
        coded = paperwork.diagnoses.filter(pl.col("icd10").str.contains(f"^({'|'.join(outcome.codes)})"))
        occurred = blocks[0].events.filter("occurred", pl.col("stay").is_in(stays), outcome=name)
        assert set(coded["stay"]) == set(occurred["stay"]) != set()


def test_at_least_87_substances_under_study_are_bought_and_some_others(blocks):
    bought = pl.concat(block.doses["product"] for block in blocks).unique()
    substances = set(products()["atc"].gather(bought))
    studied = {atc for atc in substances if atc.startswith(DesignSettings().drugs.atc)}
    assert len(studied) >= 87
    assert len(substances - studied) >= 5


def test_people_buy_about_what_they_take(blocks, paperwork):
    lines = paperwork.lines.filter(pl.col("junk").is_null())
    packs = products()["mg_per_pack"]
    doses = blocks[0].doses
    taken = (
        (doses["stop"] - doses["start"].clip(0)) * doses["mg_day"] / packs.gather(doses["product"])
    ).sum()
    assert lines["packs"].sum() == pytest.approx(taken, rel=0.1)


def test_treatment_has_titration_switches_gaps_depots_and_co_prescription(blocks):
    doses = blocks[0].doses.join(products().select("product", "atc", "role", "interval_days"), on="product")
    assert doses["interval_days"].is_not_null().any()
    assert (doses.group_by("course").agg(pl.col("mg_day").n_unique())["mg_day"] > 1).any()
    assert doses.group_by("person", "start").len()["len"].max() >= 5
    main = doses.filter(role="antipsychotic").sort("person", "start")
    changes = main.select(
        switch=(pl.col("atc") != pl.col("atc").shift()).over("person"),
        gap=(pl.col("start") - pl.col("stop").shift()).over("person") > 90,
    )
    assert min(changes.sum().row(0)) > 100


def test_nobody_is_in_two_beds_or_buys_from_one_or_after_death(blocks, paperwork):
    block, beds = blocks[0], defaultdict(list)
    for stay in block.stays.filter(pl.col("kind") != "day").iter_rows(named=True):
        assert all(stay["admitted"] >= last for _, last in beds[stay["person"]])
        beds[stay["person"]].append((stay["admitted"], stay["discharged"]))
    people = {row["person_id"]: row for row in block.people.iter_rows(named=True)}
    assert any(row["dies"] for row in people.values())
    for person_id, when in paperwork.lines.select("person_id", "date").unique().iter_rows():
        person, day = people[person_id], (when - block.scenario.start).days
        assert 0 <= day < person["exit"]
        assert not any(first <= day < last for first, last in beds[person["person"]])


SPANS = st.lists(st.tuples(st.integers(0, 2), st.integers(-5, 25), st.integers(0, 9), st.integers(1, 5)))


@given(SPANS, st.integers(0, 2), st.integers(-5, 25), st.integers(0, 30))
def test_a_timeline_sums_like_a_loop_over_days(spans, person, start, length):
    rows = [(who, first, first + days, amount) for who, first, days, amount in spans]
    frame = pl.DataFrame(rows, dict.fromkeys(("person", "start", "stop", "mg"), pl.Int64), orient="row")
    total = Timeline(frame, pl.col("mg"), 20).total(*np.array([[person], [start], [start + length]]))
    days = range(max(start, 0), min(start + length, 20))
    expected = sum(
        mg for who, first, stop, mg in rows for day in days if who == person and first <= day < stop
    )
    assert total[0] == pytest.approx(expected, abs=1e-9)
