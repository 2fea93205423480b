"""Several studies of one lake in one forest plot, on a page of its own."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from iatro.errors import InputError
from iatro.report.claims.estimates import masked
from iatro.report.claims.forest import add_pair_forests
from iatro.report.claims.results import Related
from iatro.report.claims.survival import INTERVAL, PAIR
from iatro.report.claims.wording import differences, drug, printable
from iatro.report.page import Page, Strong
from iatro.settings.design import ANY
from iatro.stats.odds_ratios import FALSE_DISCOVERY_RATE, IS_FINDING
from iatro.stats.verdicts import in_unit

_MARKS = {"finding": ("s", "A finding in that study"), "no finding": ("o", "No finding")}


def write_comparison(
    studies: Sequence[Related], drugs: Sequence[str], run: int, simulated: bool, path: Path
) -> None:
    """The pairs that any study found or, if `drugs` are given, all of theirs."""
    rows = _rows(studies, drugs)
    page = Page("Studies side by side", f"{len(studies)} studies of one lake, run {run}", simulated=simulated)
    for each in studies:
        if each.stale:
            page.notice(
                Strong(f"“{printable(each.study.name)}” is out of date"), f" ({printable(each.stale)})."
            )
    page.section("Odds ratios")
    if rows.is_empty():
        page.paragraph("No study has a finding. “iatro compare --drug CODE” shows a drug all the same.")
    note = (
        f"A finding has a q-value of {FALSE_DISCOVERY_RATE} or less. The dotted line is the first study’s "
        "odds ratio, and all are for its unit. A line with no mark was not tested, or is masked. The studies "
        "share people, so they do not replicate each other."
    )
    caption = "Odds ratios of the chosen drugs" if drugs else "Each pair that any study found"
    add_pair_forests(
        page, "forest", rows, ("study", "result"), _MARKS, f"{caption}, with 95% intervals", note
    )
    page.section("The studies")
    changes = [
        {"Study": _name(each), "What differs from the first": differences(each.study, studies[0].study)}
        for each in studies
    ]
    page.table("studies", pl.DataFrame(changes), "Settings that bear on the odds ratios")
    page.write(path)


def _rows(studies: Sequence[Related], drugs: Sequence[str]) -> pl.DataFrame:
    """Every study for every pair, so that the panels line up."""
    every = pl.concat(
        masked(each.odds_ratios.filter(pl.col("outcome") != ANY, model="all")).select(
            *PAIR,
            pl.col("atc")
            .replace({atc: drug(each.study, atc) for atc in each.odds_ratios["atc"]})
            .alias("drug"),
            *INTERVAL,
            "q_value",
            place=pl.lit(place),
        )
        for place, each in enumerate(studies)
    ).drop_nulls("odds_ratio")
    if unknown := [atc for atc in drugs if atc not in every["atc"]]:
        raise InputError(f"--drug: no study has an odds ratio for {unknown[0]}")
    wanted = pl.col("atc").is_in(drugs) if drugs else IS_FINDING.any().over(PAIR)
    pairs = (
        every.filter(wanted).unique(PAIR, keep="first").select(*PAIR, "drug", unit="unit_mg_day").sort(PAIR)
    )
    names = pl.DataFrame({"study": [_name(each) for each in studies]}).with_row_index("place")
    return (
        pairs.join(names.cast({"place": pl.Int32}), how="cross", maintain_order="left_right")
        .join(every.drop("drug"), on=(*PAIR, "place"), how="left", maintain_order="left")
        .with_columns(
            *in_unit(pl.col("unit")),
            result=pl.when(pl.col("odds_ratio").is_null())
            .then(pl.lit("not tested"))
            .when(IS_FINDING)
            .then(pl.lit("finding"))
            .otherwise(pl.lit("no finding")),
        )
        .drop("unit", "place")
    )


def _name(each: Related) -> str:
    return printable(each.study.name) + " (out of date)" * bool(each.stale)
