"""Matches each outcome's cases to controls of the same month, stratum and age."""

from itertools import groupby

import numpy as np
import polars as pl

from iatro.design.candidates import is_case, outcome_bits
from iatro.design.codes import as_names, has_any
from iatro.design.pools import AGES, Pools
from iatro.design.timeline import Ints, ints
from iatro.draws import draw
from iatro.settings.design import DesignSettings, Matching
from iatro_schemas.design import MATCHED_SETS

# A fifth of people are kept for testing, and the rest fall evenly into five folds.
_SPLITS = ["test"] * 5 + [f"fold{fold}" for fold in range(1, 6)] * 4


def independent_by(rules: Matching) -> str:
    """A column of the candidates whose groups can be matched apart without changing the result."""
    if rules.controls != "never-case":
        return "month"
    # A control who serves once ties all their admissions together, and only sex is the same in all of them.
    return "sex" if "sex" in rules.exact else "everyone"


def match(candidates: pl.DataFrame, settings: DesignSettings, seed: int) -> dict[str, pl.DataFrame]:
    ordered = _in_cells(candidates, settings.matching)
    sets = [
        _sets(ordered, bits, settings.matching).with_columns(outcome=pl.lit(outcome))
        for outcome, bits in outcome_bits(settings).items()
    ]
    members = _described(pl.concat(sets), candidates, settings, seed)
    alone = pl.len().over("set_id") == 1
    return {"matched_sets": members.filter(~alone), "unmatched_cases": members.filter(alone)}


def _in_cells(candidates: pl.DataFrame, rules: Matching) -> pl.DataFrame:
    """Integers alone, sorted by cell and then by lot, of the strata in which anyone has an event."""
    exact = ["month", *(name for name in rules.exact if name != "ward" or rules.controls != "cohort")]
    exact = list(dict.fromkeys(exact))
    strata = candidates.filter(pl.col("events") != 0).select(exact).unique().with_row_index("stratum")
    return (
        candidates.with_row_index("row")
        .join(strata, on=exact)
        .select(
            "row",
            "month",
            "events",
            "counted",
            "earlier",
            "ever",
            admitted=pl.col("stay_id").is_not_null(),
            cell=pl.col("stratum").cast(pl.Int64) * AGES + AGES // 2 + pl.col("age"),
            person=pl.col("row").first().over("person_id"),
            lot=(pl.col("lot") // 2).cast(pl.Int64),
        )
        .sort("cell", "lot")
    )


def _can_be_control(bits: int, rules: Matching) -> pl.Expr:
    if rules.controls == "never-case":
        return ~has_any("ever", bits)
    if rules.controls == "cohort":
        return ~pl.col("admitted") & ~has_any("earlier", bits)
    return ~has_any("events", bits) & ~has_any("earlier", bits)


def _sets(ordered: pl.DataFrame, bits: int, rules: Matching) -> pl.DataFrame:
    """Each member's `row` among the candidates, beside the row of its set's case, who may be alone."""
    cases = ordered.filter(is_case(bits)).sort("month", "lot")
    controls = (
        ordered.lazy().filter(_can_be_control(bits, rules)).select("cell", "person", "lot", "row").collect()
    )
    cell, person, lot, row = (ints(controls, pl.col(name)) for name in controls.columns)
    pools = Pools(cell, person, lot, rules.age_tolerance_years, serve_once=rules.controls == "never-case")
    case, control = _pairs(cases, pools, rules.ratio)
    case_row = ints(cases, pl.col("row"))
    return pl.DataFrame(
        {"case": np.append(case_row, case_row[case]), "row": np.append(case_row, row[control])}
    )


def _pairs(cases: pl.DataFrame, pools: Pools, ratio: int) -> tuple[Ints, Ints]:
    """Months in order; in each, rounds in which every case takes one control."""
    month, cell, person = (ints(cases, pl.col(name)).tolist() for name in ("month", "cell", "person"))
    takers, taken = [], []
    for _, of_month in groupby(range(len(cases)), month.__getitem__):
        wanting = {case: {person[case]} for case in of_month}
        for _ in range(ratio):
            for case, in_set in list(wanting.items()):
                control = pools.take(cell[case], in_set)
                if control is None:
                    del wanting[case]
                else:
                    takers.append(case)
                    taken.append(control)
    return np.array(takers, np.int64), np.array(taken, np.int64)


def _described(
    sets: pl.DataFrame, candidates: pl.DataFrame, settings: DesignSettings, seed: int
) -> pl.DataFrame:
    case_lot = candidates["lot"].gather(sets["case"]).cast(pl.String).str.zfill(20)
    split = (draw(seed, "split", "person_id") % len(_SPLITS)).cast(pl.UInt32)
    members = candidates[sets["row"]].with_columns(
        as_names("disorders", settings.disorder_names),
        as_names("comorbidities", settings.comorbidity_names),
        as_names("events", settings.outcome_names),
        outcome=sets["outcome"],
        set_id=sets["outcome"] + "-" + case_lot,
        is_case=sets["case"] == sets["row"],
        split=pl.lit(pl.Series(_SPLITS)).gather(split),
    )
    return MATCHED_SETS.conform(members)
