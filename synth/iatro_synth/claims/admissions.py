"""When people are in hospital."""

import numpy as np
import polars as pl

from iatro_synth.claims.arrays import Timeline
from iatro_synth.claims.parameters import Care
from iatro_synth.claims.scenario import YEAR_DAYS, Scenario
from iatro_synth.claims.treatment import exposure

# Each form of care: the hospital tables that record it, its ward and its kind.
CARE = pl.DataFrame(
    [
        ("general", "MCO", "general", "inpatient"),
        ("session", "MCO", "general", "day"),
        ("psychiatric", "RIP", "psychiatric", "inpatient"),
        ("day_hospital", "RIP", "psychiatric", "day"),
        ("rehabilitation", "SSR", "general", "aftercare"),
        ("home_care", "HAD", "general", "aftercare"),
    ],
    schema=["care", "field", "ward", "kind"],
    orient="row",
)
# Drugs multiply the rate of admission by at most this.
MAX_RATE_RATIO = 5.0


def draw_stays(scenario: Scenario, block: int, people: pl.DataFrame, doses: pl.DataFrame) -> pl.DataFrame:
    """One row a stay, numbered by `stay`. `discharged` may lie after the last day."""
    rng, hospital = scenario.generator(block, "stays"), scenario.parameters.hospital
    general = _general_admissions(rng, scenario, people, doses)
    others = [
        _arrivals(rng, scenario, people, name, getattr(hospital, name))
        for name in ("session", "psychiatric", "day_hospital")
    ]
    stays = pl.concat([_with_aftercare(rng, scenario, general), *others], how="diagonal")
    stays = _one_at_a_time(stays.join(CARE, on="care", maintain_order="left"), people)
    followed = stays.drop_nulls("aftercare").select(
        "person", admitted="discharged", discharged="home", care="aftercare"
    )
    followed = followed.join(CARE, on="care", maintain_order="left")
    stays = pl.concat([stays.select(*followed.columns, "by_drug"), followed], how="diagonal")
    last_day = people.select(pl.when("dies").then(pl.col("exit") - 1)).to_series().gather(stays["person"])
    return (
        stays.with_columns(
            discharged=pl.min_horizontal("discharged", last_day), by_drug=pl.col("by_drug").fill_null(False)
        )
        .filter(pl.col("admitted") <= pl.col("discharged").clip(upper_bound=scenario.days - 1))
        .sort("person", "admitted", maintain_order=True)
        .with_row_index("stay")
    )


def _arrivals(
    rng: np.random.Generator,
    scenario: Scenario,
    people: pl.DataFrame,
    name: str,
    care: Care,
    boost: float = 1,
) -> pl.DataFrame:
    frailty = scenario.parameters.severity.admission_ratio ** people["severity"].to_numpy()
    expected = boost * care.per_year * frailty * scenario.days / YEAR_DAYS
    person = np.repeat(np.arange(people.height), rng.poisson(expected))
    admitted = rng.integers(scenario.days, size=len(person))
    discharged = admitted + np.ceil(rng.exponential(care.mean_days, len(person))).astype(np.int64)
    stays = pl.DataFrame({"person": person, "admitted": admitted, "discharged": discharged})
    return stays.with_columns(care=pl.lit(name))


def _general_admissions(
    rng: np.random.Generator, scenario: Scenario, people: pl.DataFrame, doses: pl.DataFrame
) -> pl.DataFrame:
    """Drawn too often and then thinned, which gives a rate that follows the doses."""
    effects = scenario.parameters.admission_effects
    boost = MAX_RATE_RATIO if effects else 1
    stays = _arrivals(rng, scenario, people, "general", scenario.parameters.hospital.general, boost)
    ratio = np.ones(stays.height)
    for effect in effects:
        units = exposure(scenario, doses, effect, stays["person"].to_numpy(), stays["admitted"].to_numpy())
        ratio *= effect.rate_ratio**units
    lot = rng.random(stays.height) * boost
    # A lot below 1 is an admission that would have happened on no drug.
    return stays.with_columns(by_drug=lot >= 1).filter(lot < ratio)


def _with_aftercare(rng: np.random.Generator, scenario: Scenario, stays: pl.DataFrame) -> pl.DataFrame:
    stays = stays.with_columns(aftercare=pl.lit(None, pl.String), home=pl.lit(None, pl.Int64))
    for name in ("home_care", "rehabilitation"):
        care = getattr(scenario.parameters.hospital, name)
        follows = pl.when(pl.Series(rng.random(stays.height) < care.share))
        days = pl.Series(np.ceil(rng.exponential(care.mean_days, stays.height)).astype(np.int64))
        stays = stays.with_columns(
            aftercare=follows.then(pl.lit(name)).otherwise("aftercare"),
            home=follows.then(pl.col("discharged") + days).otherwise("home"),
        )
    return stays


def _one_at_a_time(stays: pl.DataFrame, people: pl.DataFrame) -> pl.DataFrame:
    """Drop admissions of people who are in hospital already, and psychiatric ones before the disorder."""
    onset = people["onset"].gather(stays["person"])
    last_in_bed = pl.when(kind="day").then("admitted").otherwise(pl.coalesce("home", "discharged"))
    return (
        stays.filter((pl.col("ward") == "general") | (pl.col("admitted") >= onset))
        .sort("person", "admitted", maintain_order=True)
        .filter(pl.col("admitted") > last_in_bed.cum_max().shift(fill_value=-1).over("person"))
    )


def hospital_spells(stays: pl.DataFrame) -> pl.DataFrame:
    """Days in a bed, from `start` until before `stop`; a stay and its aftercare are one spell."""
    return (
        stays.filter(pl.col("kind") != "day")
        .group_by(spell=(pl.col("kind") == "inpatient").cum_sum(), maintain_order=True)
        .agg(pl.col("person").first(), start=pl.col("admitted").min(), stop=pl.col("discharged").max() + 1)
    )


def hospital_days(scenario: Scenario, stays: pl.DataFrame) -> Timeline:
    return Timeline(hospital_spells(stays), pl.lit(1.0), scenario.days)
