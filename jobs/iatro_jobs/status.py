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
        yield f"{each.number:>3}  {each.name}: {size}, run {each.run}{', withdrawn' if each.withdrawn else ''}"


def _rows(lake: Reader) -> Iterator[str]:
    kind = pl.col("kind").str.replace(r"^(T_[A-Z]{3})\d\d", "${1}aa")
    totals = lake.read("accounts").group_by(
        "state", "reason", kind=pl.when(pl.col("state") != "loaded").then(kind)
    )
    for state, reason, table, rows in (
        totals.agg(pl.sum("rows")).sort(pl.col("state") != "loaded", "state", "kind", "reason").rows()
    ):
        yield f"{rows:>13,} {state}" + (f"  {table}: {reason}" if reason else "")


def _volumes(lake: Reader) -> Iterator[str]:
    for (source,), months in (
        lake.read("volumes").sort("source", "month").group_by("source", maintain_order=True)
    ):
        names = months["month"].dt.to_string("%Y-%m")
        flagged = (
            f"; {flag}: {', '.join(some)}"
            for flag in ("gap", "incomplete")
            if len(some := names.filter(months["flag"] == flag))
        )
        yield f"{source}: {names[0]} to {names[-1]}, median {months['rows'].median():,.0f} a month{''.join(flagged)}"


def _doses(lake: Reader) -> Iterator[str]:
    drugs = lake.read("drug_quality").with_columns(missed=pl.col("imputed_lines") + pl.col("undosed_lines"))
    lines, missed = (int(drugs[name].sum()) for name in ("lines", "missed"))
    if lines:
        yield (
            f"{1 - missed / lines:.1%} of {lines:,} lines dosed from their own pack; "
            f"{drugs['implausible_lines'].sum():,} implausible; {drugs['lone_cancellations'].sum():,} lone cancellations"
        )
    for drug in drugs.filter(pl.col("missed") > 0).sort("missed", descending=True).head(10).rows(named=True):
        yield f"{drug['atc']}: {1 - drug['missed'] / drug['lines']:.1%} of {drug['lines']:,} lines dosed"


def _stages(lake: Reader, name: str, given: Study | None) -> Iterator[str]:
    stale = stale_stages(lake, name, given)
    for stage in STAGES:
        yield f"{stage.name:<10}" + (
            f"out of date: {stale[stage.name]}" if stage.name in stale else "up to date"
        )
