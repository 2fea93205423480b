"""How complete and believable the claims are."""

from collections.abc import Callable
from datetime import date

import polars as pl

from iatro_schemas.ledger import DRUG_QUALITY, VOLUMES

Frames = dict[str, pl.DataFrame]
PHARMACY = "dispensations"
UNDOSED = pl.Schema({"atc": pl.String, "lines": pl.UInt32})
_IMPLAUSIBLE_TIMES_MEDIAN = 20
# About 99% of pharmacy claims arrive within six months; a stay is filed when it ends.
_MONTHS_INCOMPLETE = {PHARMACY: 6, "general stays": 2, "psychiatric stays": 2}
_NEIGHBOURING_MONTHS = 25
_FEWEST_USUAL_ROWS = 20  # below this, half the usual is within chance
_STRAY_SHARE = 0.01


def with_counts(settle: Callable[..., Frames], **rows: pl.DataFrame) -> Frames:
    """The claims tables that `settle` makes of some people's rows, and the counts that judge them."""
    tables = settle(**rows)
    lines = tables["dispensations"]
    days = [
        lines.group_by("date").len("rows").with_columns(source=pl.lit(PHARMACY)),
        tables["stays"].group_by(date="admitted", source=pl.col("ward") + " stays").len("rows"),
    ]
    day = ["person_id", "atc", "date"]
    cancelling = lines.join(lines.filter(pl.col("mg") < 0), on=day, how="semi")
    lone = cancelling.group_by(day).agg(pl.sum("mg").round(6)).filter(pl.col("mg") < 0)
    sizes = lines.group_by("atc", "mg", "mg_imputed").len("lines")
    return tables | {
        "days": pl.concat(days, how="diagonal"),
        "sizes": sizes.group_by("atc", pl.col("mg").round_sig_figs(4), "mg_imputed").agg(pl.sum("lines")),
        "lone": lone.group_by("atc").len("lone_cancellations"),
    }


def drug_quality(sizes: pl.DataFrame, lone: pl.DataFrame, undosed: pl.DataFrame) -> pl.DataFrame:
    mg, lines = pl.col("mg"), pl.col("lines").cast(pl.Int64)
    bought = lines * (mg > 0)
    median = mg.filter((mg > 0) & (2 * bought.cum_sum() >= bought.sum())).first()
    dosed = (
        sizes.sort("mg")
        .group_by("atc")
        .agg(
            lines.sum(),
            imputed_lines=lines.filter("mg_imputed").sum(),
            implausible_lines=lines.filter(mg > _IMPLAUSIBLE_TIMES_MEDIAN * median).sum(),
        )
    )
    parts = [dosed, lone, undosed.with_columns(undosed_lines="lines")]
    return DRUG_QUALITY.conform(pl.concat(parts, how="diagonal_relaxed").group_by("atc").sum().sort("atc"))


def volumes(days: pl.DataFrame) -> pl.DataFrame:
    months = days.group_by("source", month=pl.col("date").dt.month_start()).agg(
        pl.col("rows").cast(pl.Int64).sum()
    )
    flagged = [_flagged(rows, str(source)) for (source,), rows in months.group_by("source")]
    return pl.concat([VOLUMES.empty(), *flagged]).sort("source", "month")


def _flagged(months: pl.DataFrame, source: str) -> pl.DataFrame:
    reach = _reach(months)
    assert reach is not None
    every = pl.date_range(*reach, "1mo", eager=True).to_frame("month")
    usual = pl.col("rows").rolling_median(_NEIGHBOURING_MONTHS, min_samples=1, center=True)
    rows = every.join(months.sort("month").with_columns(usual=usual), on="month", how="full", coalesce=True)
    rows = rows.sort("month").with_columns(pl.col("rows").fill_null(0), pl.col("usual").forward_fill())
    flag = (
        pl.when(pl.col("month").dt.offset_by(f"{_MONTHS_INCOMPLETE[source]}mo") > reach[1])
        .then(pl.lit("incomplete"))
        .when(
            2 * pl.col("rows") < pl.col("usual"),
            pl.col("usual") >= _FEWEST_USUAL_ROWS,
            pl.col("month") > reach[0],
        )
        .then(pl.lit("gap"))
    )
    return VOLUMES.conform(rows.with_columns(source=pl.lit(source), flag=flag))


def _reach(months: pl.DataFrame) -> tuple[date, date] | None:
    """The first and last month with data. A few mistyped dates reach nowhere."""
    totals = months.group_by("month").agg(pl.sum("rows")).sort("rows")
    # The month that the median row lies in, since months of strays may outnumber the real ones.
    usual = pl.col("rows").filter(2 * pl.col("rows").cum_sum() >= pl.sum("rows")).first()
    real = totals.filter(pl.col("rows") > _STRAY_SHARE * usual)["month"].sort()
    return (real[0], real[-1]) if len(real) else None


def last_month_reached(volumes: pl.DataFrame) -> date | None:
    """By both the pharmacy and the hospital data, or by the one that there is."""
    sources = volumes.group_by(is_pharmacy=pl.col("source") == PHARMACY)
    return min((reach[1] for _, months in sources if (reach := _reach(months))), default=None)
