"""The AUC that a model could reach if it knew each admission's true risk."""

import polars as pl

from iatro.design.tensors import SUBJECT
from iatro.stats.metrics import auc

CEILING = "true_risks"


def ceiling(metrics: pl.DataFrame, predictions: pl.DataFrame, risks: pl.DataFrame) -> pl.DataFrame:
    """On the models' own test subjects and outcomes. Controls out of hospital have no risk, and give none."""
    by_subject = risks.select("person_id", "outcome", "risk", index_date="admitted")
    test = predictions.filter(model="bigru").join(by_subject, on=[*SUBJECT, "outcome"], how="left")
    rows = []
    for outcome in metrics.filter(model="bigru").drop_nulls("auc")["outcome"]:
        own = test.filter(outcome=outcome)
        if not own["risk"].has_nulls():
            rows.append((CEILING, outcome, float(auc(own["has_event"].to_numpy(), own["risk"].to_numpy()))))
    return pl.DataFrame(rows, {"model": pl.String, "outcome": pl.String, "auc": pl.Float64}, orient="row")
