"""The ICD-10 codes that hospitals and insurers write down."""

import numpy as np
import polars as pl

from iatro_synth.claims.arrays import pick, sample
from iatro_synth.claims.people import identified
from iatro_synth.claims.scenario import Scenario

ROLES = pl.Enum(["primary", "related", "associated"])
_NOTED = 0.6  # the chance that a stay mentions an illness that it is not for
_FIRST_TERM_DAYS = 5 * 365
_CARE_CODES = {"session": "Z512", "rehabilitation": "Z501", "home_care": "Z488"}


def draw_diagnoses(
    scenario: Scenario, block: int, stays: pl.DataFrame, illnesses: pl.DataFrame, events: pl.DataFrame
) -> pl.DataFrame:
    """One primary diagnosis a stay, and one role for each of its codes."""
    rng = scenario.generator(block, "diagnoses")
    present = stays.join(illnesses, on="person", maintain_order="left_right").filter(
        pl.col("onset") <= pl.col("admitted")
    )
    adverse = _event_codes(rng, scenario, events)
    on_general_ward = adverse.filter(stays["ward"].gather(adverse["stay"]) == "general")
    disorders = present.filter("psychiatric", ward="psychiatric")
    reasons = stays.with_columns(icd10=pick(rng, scenario.parameters.hospital.reasons, stays.height))
    for_care = reasons.filter(pl.col("care").is_in(list(_CARE_CODES)))
    candidates = (
        sample(rng, on_general_ward, scenario.parameters.events.primary),
        disorders[rng.permutation(disorders.height)],
        for_care.with_columns(icd10=pl.col("care").replace(_CARE_CODES)),
        reasons,
    )
    primary = pl.concat(rows.select("stay", "icd10") for rows in candidates)
    coded = (
        (primary.unique("stay", keep="first", maintain_order=True), "primary"),
        (for_care.filter(pl.col("field") != "HAD"), "related"),
        (adverse, "associated"),
        (sample(rng, present, _NOTED), "associated"),
    )
    diagnoses = pl.concat(rows.select("stay", "icd10", role=pl.lit(role, ROLES)) for rows, role in coded)
    return diagnoses.unique(["stay", "icd10"], keep="first", maintain_order=True)


def _event_codes(rng: np.random.Generator, scenario: Scenario, events: pl.DataFrame) -> pl.DataFrame:
    coded = []
    for name, outcome in scenario.parameters.events.outcomes.items():
        stays = events.filter("occurred", outcome=name).select("stay")
        coded.append(stays.with_columns(icd10=pick(rng, outcome.codes, stays.height)))
    return pl.concat(coded)


def draw_conditions(
    scenario: Scenario, block: int, people: pl.DataFrame, illnesses: pl.DataFrame
) -> pl.DataFrame:
    """Long-term conditions as the registry has them: a renewal adds a row and leaves the first."""
    rng = scenario.generator(block, "conditions")
    granted = illnesses.filter("registered").unique(["person", "icd10"], keep="first", maintain_order=True)
    term_end = pl.col("onset") + _FIRST_TERM_DAYS
    first = granted.with_columns(recorded="onset", end=term_end, junk=False)
    renewed = granted.filter(term_end < people["exit"].gather(granted["person"]))
    renewals = sample(rng, renewed, 0.95).with_columns(recorded=term_end, end=None, junk=False)
    # Invalidity pensions sit in the same table and are not long-term conditions.
    pensions = sample(rng, first, scenario.parameters.mess.junk).with_columns(icd10=pl.lit("F209"), junk=True)
    rows = identified(pl.concat([first, renewals, pensions], how="vertical_relaxed"), people, "recorded")
    return rows.with_columns(
        start_date=scenario.date_of("onset"),
        end_date=scenario.date_of("end"),
        recorded=scenario.date_of("recorded"),
    )
