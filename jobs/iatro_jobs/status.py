"""What a lake holds, how good it is, and what is out of date."""

from collections.abc import Iterator

import polars as pl
from pydantic import ValidationError

from iatro.errors import InputError
from iatro.lake.reader import Reader
from iatro.lake.snapshot import Snapshot
from iatro.settings.study import Study
from iatro_jobs.building import with_period
from iatro_jobs.graph import STAGES, out_of_date

_LAST_DELIVERIES = 24


def describe(lake: Reader, given: Study | None) -> Iterator[str]:
    label = ", SIMULATED data" if lake.manifest.inputs.simulated else ""
    yield f"{lake.root}: run {lake.run}, finished {lake.manifest.finished}{label}"
    sections = {
        "Deliveries, in the order they apply": _deliveries(lake),
        "Rows": _rows(lake),
        "Volumes by month (all in the table `volumes`)": _volumes(lake),
        "Doses (all in the table `drug_quality`)": _doses(lake),
        "Notes": (note for built in lake.manifest.claims.stages.values() for note in built.notes),
    }
    for name in [given.name] if given else lake.manifest.studies:
        sections[f"Study {name}"] = _stages(lake, name, given)
    for title, lines in sections.items():
        if body := [f"  {line}" for line in lines]:
            yield "\n".join(["", title, *body])


def stale_stages(lake: Snapshot, name: str, given: Study | None = None) -> dict[str, str]:
    """Judged by the study file if one is given, and else by the settings of the study's last run."""
    if name not in lake.manifest.studies:
        return {stage.name: "never built" for stage in STAGES}
    try:
        study = given or Study.model_validate(lake.manifest.studies[name].settings)
    except (InputError, ValidationError):
        return {stage.name: "its last settings are no longer valid" for stage in STAGES}
    return out_of_date(Snapshot(lake.root, lake.manifest, name), with_period(lake, study))


def _deliveries(lake: Reader) -> Iterator[str]:
    deliveries = lake.manifest.inputs.deliveries
    if len(deliveries) > _LAST_DELIVERIES:
        yield f"({len(deliveries) - _LAST_DELIVERIES} earlier ones are in the table `deliveries`)"
    for each in deliveries[-_LAST_DELIVERIES:]:
        size = f"{len(each.files)} files, {sum(file.rows for file in each.files):,} rows"
        state = ", withdrawn" if each.withdrawn else ""
        yield f"{each.number:>3}  {each.name}: {size}, run {each.run}{state}"


def _rows(lake: Reader) -> Iterator[str]:
    kinds = pl.col("kind").str.replace(r"^(T_[A-Z]{3})\d\d.*", "$1").unique().sort().str.join(", ")
    totals = lake.read("accounts").group_by("state", "reason").agg(kinds, pl.sum("rows"))
    for state, reason, tables, rows in totals.sort(pl.col("state") != "loaded", "state", "reason").rows():
        yield f"{rows:>13,} {state}" + (f": {reason}, in {tables}" if reason else "")


def _volumes(lake: Reader) -> Iterator[str]:
    volumes = lake.read("volumes").sort("source", "month").with_columns(pl.col("month").dt.to_string("%Y-%m"))
    for (source,), months in volumes.group_by("source", maintain_order=True):
        first, last, usual = months.select(
            pl.first("month"), pl.last("month").alias("last"), pl.median("rows")
        ).row(0)
        yield f"{source}: {first} to {last}, median {usual:,.0f} a month"
        for (flag,), flagged in months.drop_nulls("flag").group_by("flag", maintain_order=True):
            yield f"  {flag}: {', '.join(flagged['month'])}"


def _doses(lake: Reader) -> Iterator[str]:
    drugs = lake.read("drug_quality").with_columns(missed=pl.col("imputed_lines") + pl.col("undosed_lines"))
    total = drugs.drop("atc").sum().row(0, named=True)
    lines, implausible, lone = total["lines"], total["implausible_lines"], total["lone_cancellations"]
    if lines:
        yield f"{1 - total['missed'] / lines:.1%} of {lines:,} lines dosed from their own pack"
        yield f"{implausible:,} implausible lines, {lone:,} lone cancellations"
    for drug in drugs.filter(pl.col("missed") > 0).sort("missed", descending=True).head(10).rows(named=True):
        yield f"{drug['atc']}: {1 - drug['missed'] / drug['lines']:.1%} of {drug['lines']:,} lines dosed"


def _stages(lake: Reader, name: str, given: Study | None) -> Iterator[str]:
    stale = stale_stages(lake, name, given)
    for stage in STAGES:
        yield f"{stage.name:<10}" + (
            f"out of date: {stale[stage.name]}" if stage.name in stale else "up to date"
        )
