"""From the pooled matched sets to the models' scaled inputs and labels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from iatro.design.dose_caps import DOSE, capped, dose_caps
from iatro.design.inputs import Feature, Inputs
from iatro.draws import draw
from iatro.settings.design import ANY

SUBJECT = ("person_id", "index_date")
IS_TEST = pl.col("split") == "test"
HOSPITAL, AGE, FEMALE = "in_hospital", "age", "female"


@dataclass(frozen=True)
class Sample:
    """The subjects that the models see, sorted, with their windows."""

    subjects: pl.DataFrame
    doses: pl.DataFrame
    hospital: pl.DataFrame


def pooled_sample(
    sets: pl.LazyFrame, doses: pl.LazyFrame, hospital: pl.LazyFrame, max_sets: int | None, seed: int
) -> Sample:
    """From `matched_sets`, `exposure_windows` and `hospital_windows`."""
    pooled = sets.filter(pl.col("outcome") == ANY).collect()
    if max_sets is not None:
        drawn = by_hash(pooled.select("set_id").unique(), max_sets, seed, "model sets", ["set_id"])
        pooled = pooled.join(drawn, on="set_id", how="semi")
    return sample_of(pooled, doses, hospital)


def sample_of(members: pl.DataFrame, doses: pl.LazyFrame, hospital: pl.LazyFrame) -> Sample:
    # One person's admissions of one day have the same inputs, and are one subject: the case, if any is.
    subjects = (
        members.sort(*SUBJECT, ~pl.col("is_case"), "set_id")
        .unique(SUBJECT, keep="first", maintain_order=True)
        .select(*SUBJECT, "split", "is_case", "events", "age", "sex", "disorders")
    )
    keys = subjects.lazy().select(SUBJECT)
    return Sample(
        subjects, *(each.join(keys, on=SUBJECT, how="semi").collect() for each in (doses, hospital))
    )


def by_hash(
    rows: pl.DataFrame, most: int | None, seed: int, purpose: str, ids: Sequence[str]
) -> pl.DataFrame:
    """A random few, whatever the order of the rows."""
    shuffled = rows.sort(draw(seed, purpose, *(pl.col(name).cast(pl.String) for name in ids)), *ids)
    return shuffled if most is None else shuffled.head(most)


def learn_features(sample: Sample, disorders: Sequence[str], cap_quantile: float) -> list[Feature]:
    """The inputs and their scaling, learnt outside `test`. Doses are not centred, so zeros stay zeros."""
    training = sample.subjects.filter(~IS_TEST)
    caps = dose_caps(sample.doses.join(training, on=SUBJECT, how="semi"), cap_quantile)
    ages = training["age"].to_numpy()
    return [
        *(Feature(atc, "drug", cap, scale=mean) for atc, cap, mean in caps["atc", "cap", "mean"].rows()),
        Feature(HOSPITAL, "hospital"),
        Feature(AGE, "static", centre=float(ages.mean()), scale=float(ages.std()) or 1.0),
        *(Feature(name, "static") for name in (FEMALE, *disorders)),
    ]


def inputs_of(sample: Sample, features: Sequence[Feature], months: int) -> Inputs:
    """One row for each of the sample's subjects. A drug that is not among the features is left out."""
    drugs = pl.DataFrame(
        [(each.name, each.cap, each.scale) for each in features if each.kind == "drug"],
        schema={"atc": pl.String, "cap": pl.Float64, "scale": pl.Float64},
        orient="row",
    ).with_row_index("feature")
    doses = capped(sample.doses, drugs).select(
        *SUBJECT, "feature", "months_before", value=DOSE / pl.col("scale")
    )
    stays = (
        sample.hospital.explode("months")
        .drop_nulls("months")
        .select(*SUBJECT, feature=len(drugs), months_before="months", value=1.0)
    )
    rows = sample.subjects.select(SUBJECT).with_row_index("row")
    cells = pl.concat([doses, stays], how="vertical_relaxed").join(rows, on=SUBJECT)
    static = sample.subjects.select(_static(each) for each in features if each.kind == "static")
    where = cells["row"].to_numpy(), cells["feature"].to_numpy(), cells["months_before"].to_numpy()
    return Inputs.from_cells(where, cells["value"].to_numpy(), static.to_numpy(), months, len(drugs) + 1)


def labels_of(subjects: pl.DataFrame, outcomes: Sequence[str]) -> NDArray[np.bool_]:
    """(subjects, outcomes): a case's labels are its stay's, and a control has none."""
    flags = (pl.col("events").list.contains(name).and_(pl.col("is_case")).alias(name) for name in outcomes)
    return subjects.select(flags).to_numpy().astype(bool)


def unscaled(name: str) -> pl.Expr:
    """A subject's static input."""
    built_in = {AGE: pl.col("age"), FEMALE: pl.col("sex") == "F"}
    return built_in.get(name, pl.col("disorders").list.contains(name)).cast(pl.Float64)


def _static(feature: Feature) -> pl.Expr:
    return ((unscaled(feature.name) - feature.centre) / feature.scale).alias(feature.name)
