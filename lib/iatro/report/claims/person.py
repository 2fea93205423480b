"""One person's explanation, as text and as a page of its own. It is never part of a study's report."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from iatro.report.cells import number
from iatro.report.claims.wording import clipped, dose, drug, printable, spaced, title
from iatro.report.page import Page, Strong
from iatro.report.theme import DIVERGING, INK, LOWERS, MUTED, RAISES, figure
from iatro.settings.study import Study

_INPUTS_SHOWN = 10
_PERSONAL = "This is one person’s health data. Keep it where the claims are kept."
_MEANING = (
    "A score comes from matched, class-weighted sets: it is not a risk. SHAP values share out its distance "
    "from the mean score; they describe the network, and do not say what caused this person’s event."
)


def person_text(explained: pl.DataFrame, study: Study, simulated: bool) -> str:
    lines = ["SIMULATED DATA: these results support no clinical decision." if simulated else _PERSONAL]
    for heading, _, inputs in _parts(explained, study):
        lines += ["", heading, f"  {'SHAP':>6}  Input, with its latest value"]
        lines += [f"  {shap:+.3f}  {label}" for label, shap in inputs["label", "shap"].rows()]
    return "\n".join([*lines, "", _MEANING])


def write_person(explained: pl.DataFrame, study: Study, simulated: bool, path: Path) -> None:
    page = Page("One person’s explanation", f"Study “{printable(study.name)}”", simulated=simulated)
    page.notice(Strong(_PERSONAL), f" {_MEANING}")
    for place, (heading, rows, inputs) in enumerate(_parts(explained, study), 1):
        page.figure(
            f"explanation_{place}",
            _drawing(rows, inputs),
            heading,
            "Left: each input’s SHAP value, beside its latest level. Right: the same by month, red where it "
            "raises the score and blue where it lowers it. A dot marks a month of use, sized by the dose. "
            "Not taking a common drug moves the score too.",
            data=rows,
        )
    page.write(path)


def _parts(explained: pl.DataFrame, study: Study) -> Iterator[tuple[str, pl.DataFrame, pl.DataFrame]]:
    """For each date and outcome: a heading, its rows, and its strongest inputs."""
    for rows in explained.partition_by("index_date", "outcome", maintain_order=True):
        first = rows.row(0, named=True)
        inputs = (
            rows.group_by("feature", "kind", maintain_order=True)
            .agg(pl.sum("shap"), pl.first("value"))
            .sort(pl.col("shap").abs(), descending=True, maintain_order=True)
            .head(_INPUTS_SHOWN)
        )
        labels = [_label(study, *row) for row in inputs["feature", "kind", "value"].rows()]
        heading = (
            f"{title(first['outcome'])}, {first['index_date']}: a score of {number(first['score'])} against "
            f"a mean of {number(first['baseline'])}"
        )
        seen = "" if first["split"] == "test" else " (not held out from training)"
        yield heading + seen, rows, inputs.with_columns(label=pl.Series(labels))


def _label(study: Study, feature: str, kind: str, value: float) -> str:
    if kind == "drug":
        return f"{clipped(drug(study, feature))}, {dose(value) if value else 'none'}"
    return f"{spaced(feature)}, {f'{value:g}' if feature == 'age' else 'yes' if value else 'no'}"


def _drawing(rows: pl.DataFrame, inputs: pl.DataFrame) -> Figure:
    with figure(0.8 + 0.26 * inputs.height) as drawing:
        totals, months = drawing.subplots(1, 2, sharey=True, width_ratios=(1, 2))
        colours = [RAISES if shap > 0 else LOWERS for shap in inputs["shap"]]
        totals.barh(range(inputs.height), inputs["shap"], 0.6, color=colours)
        totals.axvline(0, color=MUTED, linewidth=0.8)
        totals.set_yticks(range(inputs.height), inputs["label"].to_list())
        totals.set(xlabel="SHAP value", ylim=(inputs.height - 0.5, -0.5))
        lines = inputs.with_row_index("line").select("feature", "line")
        _by_month(drawing, months, rows.drop_nulls("months_before").join(lines, on="feature"), inputs.height)
    return drawing


def _by_month(drawing: Figure, axes: Axes, cells: pl.DataFrame, lines: int) -> None:
    grid = np.full((lines, max(cells["months_before"], default=0) + 1), np.nan)
    grid[cells["line"], cells["months_before"]] = cells["shap"]
    limit = max(cells["shap"].abs(), default=0) or 1
    edges = (np.arange(count + 1) - 0.5 for count in grid.T.shape)
    mesh = axes.pcolormesh(*edges, grid, cmap=DIVERGING, vmin=-limit, vmax=limit, edgecolors="white", lw=0.5)
    used = cells.filter(pl.col("value") > 0).with_columns(size=pl.col("value") / pl.max("value").over("line"))
    axes.scatter(used["months_before"], used["line"], 2 + 16 * used["size"], INK, edgecolors="white", lw=0.4)
    axes.set(xlabel="Months back; 0 is the latest", xticks=range(0, grid.shape[1], 1 + grid.shape[1] // 12))
    axes.invert_xaxis()
    axes.tick_params(axis="y", length=0)
    drawing.colorbar(mesh, label="SHAP value", aspect=25)
