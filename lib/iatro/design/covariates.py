"""The user's own covariates for each matched subject, from what was known before their index date."""

from collections.abc import Mapping
from pathlib import Path

import polars as pl

from iatro.design.codes import listed
from iatro.design.purchases import purchase_days
from iatro.design.timeline import Spans, ints, moment, numbered_subjects
from iatro.errors import InputError
from iatro.files.dates import NO_DATE, date_orders_shown, to_dates
from iatro.files.delimited import LINE
from iatro.files.spelling import AmbiguousError
from iatro.files.tables import read_table
from iatro.files.values import parse_numbers
from iatro.settings.covariates import Covariate
from iatro_schemas.design import COVARIATES


def from_claims(
    matched_sets: pl.DataFrame,
    conditions: pl.DataFrame,
    stays: pl.DataFrame,
    diagnoses: pl.DataFrame,
    dispensations: pl.DataFrame,
    covariates: Mapping[str, Covariate],
) -> dict[str, pl.DataFrame]:
    """1 if a listed diagnosis or purchase lies in the look-back, else 0."""
    people, subjects = numbered_subjects(matched_sets)
    discharges = stays.select("stay_id", known="discharged", held="discharged").drop_nulls()
    long_term = conditions.select("person_id", "icd10", known="start_date", held="end_date")
    in_stays = diagnoses.join(discharges, on="stay_id").select(long_term.columns)
    coded = pl.concat([long_term, in_stays]).join(people, on="person_id")
    index, tables = ints(subjects, moment("index_date")), [COVARIATES.empty()]
    for name, each in covariates.items():
        bought = purchase_days(dispensations, people, each.atc, each.except_atc)
        bought = bought.select("person", known="date", held="date")
        diagnosed = coded.filter(listed(pl.col("icd10"), each.codes, each.except_codes))
        records = pl.concat([bought, diagnosed.select(bought.columns)])
        spans = Spans.merging(
            ints(records, moment("known") + 1), ints(records, moment("held") + each.days + 1)
        )
        tables.append(COVARIATES.conform(subjects.with_columns(name=pl.lit(name), value=spans.cover(index))))
    return {"covariates": pl.concat(tables)}


def from_files(matched_sets: pl.DataFrame, covariates: Mapping[str, Covariate]) -> pl.DataFrame:
    """The latest value in the look-back; empty if there is none."""
    subjects = matched_sets.select("person_id", "index_date").unique().sort("index_date")
    tables = [COVARIATES.empty()]
    for name, each in covariates.items():
        if each.file is None:
            continue
        values = _read_values(each.file, each.column or name, each.dated)
        if each.dated:
            found = subjects.join_asof(
                values.sort("date"),
                left_on="index_date",
                right_on="date",
                by="person_id",
                tolerance=f"{each.days}d",
                allow_exact_matches=False,
                check_sortedness=False,
            )
        else:
            found = subjects.join(values, on="person_id", how="left")
        tables.append(COVARIATES.conform(found.with_columns(name=pl.lit(name))))
    return pl.concat(tables)


def notes_on(covariates: pl.DataFrame) -> list[str]:
    value = pl.col("value")
    summary = covariates.group_by("name").agg(
        lacking=value.has_nulls(), distinct=value.drop_nulls().n_unique()
    )
    notes = []
    for name, lacking, distinct in summary.sort("name").rows():
        if not distinct:
            notes.append(f"Covariate {name} has no value for any subject: check its file's ids and dates.")
        elif distinct == 1:
            notes.append(f"Covariate {name} has the same value for every subject who has one.")
        elif lacking:
            notes.append(f"Covariate {name} has no value for some subjects.")
    return notes


def _read_values(path: Path, column: str, dated: bool) -> pl.DataFrame:
    key = ["person_id", "date"] if dated else ["person_id"]
    if column in key:
        raise InputError(f"{path}: column {column} cannot be a covariate")
    table = parse_numbers(read_table(path, [*key, column]), [column], path)
    table = table.select(*key, LINE, value=column).drop_nulls("value")
    if dated:
        table = table.with_columns(date=_dates(table, path))
    for name in key:
        _refuse(table.filter(pl.col(name).is_null()), path, f"column {name}: empty or unreadable")
    table = table.unique([*key, "value"], keep="first", maintain_order=True)
    repeated = table.filter(~pl.struct(key).is_first_distinct())
    _refuse(repeated, path, f"column {column}: a second value for the same {' and '.join(key)}")
    return table.drop(LINE)


def _dates(table: pl.DataFrame, path: Path) -> pl.Series:
    shown = date_orders_shown(table["date"])
    try:
        return to_dates(table["date"], shown.pop() if len(shown) == 1 else None).replace(NO_DATE, None)
    except AmbiguousError as error:
        cause = "could be day first or month first: write dates as 2019-03-07"
        raise InputError(f"{path}: line {table[LINE][error.row]}, column date: {cause}") from None


def _refuse(rows: pl.DataFrame, path: Path, cause: str) -> None:
    if len(rows):
        raise InputError(f"{path}: line {rows[LINE][0]}, {cause}")
