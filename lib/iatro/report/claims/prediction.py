"""How the network trained, and how it compares with the other models."""

from collections.abc import Mapping

import polars as pl
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from iatro.disclosure import mask_parts, spell
from iatro.report.cells import MISSING, interval, number
from iatro.report.claims.results import Results, Row
from iatro.report.claims.wording import clipped, counted, spaced, title
from iatro.report.page import Page
from iatro.report.theme import BLUE, FAINT, GREEN, INK, MUTED, ORANGE, VERMILION, figure

# Each model's name, colour and mark; the marks tell them apart without the colours.
_MODELS = {
    "bigru": ("biGRU", BLUE, "o"),
    "xgboost": ("XGBoost", ORANGE, "s"),
    "random_forest": ("Random forest", GREEN, "^"),
    "no_drugs": ("biGRU without doses", MUTED, "x"),
}


def add_prediction(page: Page, results: Results) -> None:
    page.section("Models")
    summary = results["model_summary"]
    if summary.is_empty():
        reasons = [note for note in results.notes if note.startswith("No model")]
        page.paragraph(" ".join(reasons) or "No model was trained.")
        return
    trained, tested = map(spell, mask_parts(summary.select("train_subjects", "test_subjects").row(0)))
    page.paragraph(
        f"The models learn from the pooled sets (training subjects: {trained}) and are scored on other "
        f"people (test subjects: {tested}). Cases and controls are matched, so an AUC measures what is left "
        "to tell them apart; 0.5 is chance."
    )
    _add_comparison(page, results)
    curve = results["training_curve"].filter(model="bigru").sort("fold", "epoch")
    page.figure(
        "training_curve",
        _training_curve(curve),
        "Training of the biGRU",
        "One line a fold. A dot marks the epoch whose weights were kept.",
        data=curve,
    )


def _add_comparison(page: Page, results: Results) -> None:
    summary = results["model_summary"].drop("train_subjects", "test_subjects")
    summary = pl.concat(summary.filter(model=model) for model in _MODELS)
    page.table(
        "models",
        pl.DataFrame([_cells(row) for row in summary.iter_rows(named=True)]),
        f"The models, averaged over the {counted(summary['outcomes'][0], 'event')} that could be scored",
        "95% intervals come from resampling people.",
        data=summary,
    )
    # Unrounded, a sensitivity is a fraction that gives its two counts back.
    metrics = results["metrics"].drop("subjects", "events", "threshold")
    metrics = metrics.with_columns(pl.col("sensitivity", "specificity").round(2), pl.col("^auc.*$").round(3))
    outcomes = results.by_outcome(metrics.drop_nulls("auc"))
    if not outcomes:
        return
    page.figure("model_comparison", _comparison(outcomes), "AUC by event, with 95% intervals", data=metrics)
    rows = [
        {"Event": title(outcome)}
        | {_MODELS[model][0]: _at_threshold(scores.filter(model=model)) for model in summary["model"]}
        for outcome, scores in outcomes.items()
    ]
    page.table(
        "sensitivity_specificity",
        pl.DataFrame(rows),
        "Sensitivity / specificity",
        "At Youden’s threshold, chosen without the test subjects.",
        data=metrics.select("model", "outcome", "sensitivity", "specificity", "status"),
    )


def _cells(row: Row) -> dict[str, object]:
    return {
        "Model": _MODELS[row["model"]][0],
        "Mean AUC": interval(row["auc"], row["auc_low"], row["auc_high"], 3),
        "Gain over no doses": MISSING
        if row["model"] == "no_drugs"
        else interval(row["gain"], row["gain_low"], row["gain_high"], 3),
        "Setting": spaced(row["setting"]),
        "Weights": row["parameters"],
    }


def _at_threshold(scores: pl.DataFrame) -> str:
    pairs = scores.select("sensitivity", "specificity").rows()
    return " / ".join(map(number, pairs[0])) if pairs else MISSING


def _comparison(outcomes: Mapping[str, pl.DataFrame]) -> Figure:
    scores = pl.concat(rows.with_columns(line=line) for line, rows in enumerate(outcomes.values()))
    models = [model for model in _MODELS if model in scores["model"]]
    with figure(0.9 + 0.42 * len(outcomes)) as drawing:
        axes = drawing.subplots()
        for place, model in enumerate(models):
            name, colour, mark = _MODELS[model]
            rows = scores.filter(model=model)
            lines = rows["line"] + 0.19 * (place - (len(models) - 1) / 2)
            axes.hlines(lines, rows["auc_low"].to_numpy(), rows["auc_high"].to_numpy(), colour, lw=1)
            axes.plot(rows["auc"], lines, mark, color=colour, label=name)
        for line in range(len(outcomes)):
            axes.axhline(line - 0.5, color=FAINT, linewidth=0.8)
        axes.axvline(0.5, color=INK, linewidth=0.8, linestyle=":")
        axes.set_yticks(range(len(outcomes)), [clipped(title(outcome)) for outcome in outcomes])
        axes.set(ylim=(len(outcomes) - 0.5, -0.5), xlabel="AUC on the test subjects")
        axes.tick_params(axis="y", length=0)
        axes.spines["left"].set_visible(False)
        drawing.legend(loc="outside upper right", ncols=len(models))
    return drawing


def _training_curve(curve: pl.DataFrame) -> Figure:
    with figure(2.7) as drawing:
        loss, auc = drawing.subplots(1, 2)
        lines = (
            (loss, "train_loss", BLUE, "--"),
            (loss, "validation_loss", VERMILION, "-"),
            (auc, "validation_auc", VERMILION, "-"),
        )
        for epochs in curve.partition_by("fold"):
            for axes, column, colour, dashes in lines:
                axes.plot(epochs["epoch"], epochs[column].to_numpy(), dashes, color=colour, lw=0.9)
        best = curve.filter("is_best")
        for axes, column, heading in (
            (loss, "validation_loss", "Weighted cross-entropy"),
            (auc, "validation_auc", "Mean AUC on the fold held out"),
        ):
            axes.plot(best["epoch"], best[column].to_numpy(), "o", color=INK, markersize=3)
            axes.set(title=heading, xlabel="Epoch")
            axes.xaxis.set_major_locator(MaxNLocator(integer=True))
            axes.grid(axis="y")
        loss.legend(["Training", "Fold held out"])
    return drawing
