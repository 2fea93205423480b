"""One person's explanation: what each drug in each month did to their scores. It is personal data."""

import numpy as np
import polars as pl

from iatro.design.tensors import HOSPITAL, SUBJECT, Sample, inputs_of, unscaled
from iatro.explain.attribution import background_of, subject_seeds
from iatro.explain.expected_gradients import Explainer
from iatro.models.stored import StoredModel
from iatro.settings.models import Explanation


def explanation(
    model: StoredModel, sample: Sample, person: Sample, settings: Explanation, seed: int
) -> pl.DataFrame:
    """One row for each of the person's index dates, outcome, input and month; a static input has no month.

    `sample` is the model's. For a test subject, the values add up to those in `shap_values`.
    """
    background = background_of(sample, inputs_of(sample, model.features, model.months), settings, seed)
    explainer = Explainer(model.network, background, settings.draws)
    own = inputs_of(person, model.features, model.months)
    batches = list(explainer.explain(own, subject_seeds(person.subjects, seed)))
    monthly, static, scores, _ = map(np.concatenate, zip(*batches, strict=True))
    values = np.concatenate([monthly.reshape(*scores.shape, -1), static], axis=2)
    outcomes = pl.DataFrame({"outcome": model.outcomes, "baseline": explainer.baseline.tolist()})
    cells = pl.DataFrame(
        [
            (each.name, each.kind, month)
            for each in model.features
            for month in ([None] if each.kind == "static" else range(model.months))
        ],
        {"feature": pl.String, "kind": pl.String, "months_before": pl.Int32},
        orient="row",
    )
    return (
        person.subjects.select("index_date", "split")
        .join(outcomes, how="cross", maintain_order="left_right")
        .with_columns(score=scores.ravel().astype(np.float64))
        .join(cells, how="cross", maintain_order="left_right")
        .with_columns(shap=values.ravel().astype(np.float64))
        .join(
            _inputs(person, model),
            on=("index_date", "feature", "months_before"),
            how="left",
            nulls_equal=True,
            maintain_order="left",
        )
        .with_columns(pl.col("value").fill_null(0))
    )


def _inputs(person: Sample, model: StoredModel) -> pl.DataFrame:
    """In their own units: mg a day before the cap, years, or 1 for yes."""
    stays = person.hospital.explode("months").drop_nulls("months")
    parts = [
        person.doses.select(*SUBJECT, "months_before", feature="atc", value="smoothed_mg_day"),
        stays.select(*SUBJECT, months_before="months", feature=pl.lit(HOSPITAL), value=1.0),
        *(
            person.subjects.select(
                *SUBJECT, months_before=None, feature=pl.lit(each.name), value=unscaled(each.name)
            )
            for each in model.features
            if each.kind == "static"
        ),
    ]
    return pl.concat(parts, how="vertical_relaxed").drop("person_id")
