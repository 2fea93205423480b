from datetime import date

import numpy as np
import polars as pl

from iatro.design.inputs import Feature
from iatro.design.tensors import Sample, inputs_of, labels_of, learn_features, pooled_sample
from iatro.models.trees import flattened
from models.matched import matched_tables

DAY = date(2020, 1, 1)


def frame(columns, *rows):
    return pl.DataFrame(rows, ["person_id", *columns.split()], orient="row").with_columns(index_date=DAY)


SAMPLE = Sample(
    frame(
        "split is_case events age sex disorders",
        ("a", "fold1", True, ["seizures", "pneumonia"], 30, "F", ["bipolar"]),
        ("b", "fold2", False, [], 50, "M", []),
        ("c", "test", True, ["seizures"], 65, "M", ["bipolar"]),
    ),
    frame(
        "atc months_before smoothed_mg_day",
        ("a", "X", 0, 10.0),
        ("b", "X", 2, 30.0),
        ("c", "X", 1, 900.0),
        ("c", "only in test", 0, 5.0),
    ),
    frame("months", ("a", [1, 2]), ("b", [])),
)


def test_scaling_is_learnt_outside_test():
    assert learn_features(SAMPLE, ["bipolar"], cap_quantile=1) == [
        Feature("X", "drug", cap=30, centre=0, scale=20),
        Feature("in_hospital", "hospital"),
        Feature("age", "static", centre=40, scale=10),
        Feature("female", "static"),
        Feature("bipolar", "static"),
    ]


def test_inputs_are_capped_and_scaled_and_zeros_stay_zeros():
    inputs = inputs_of(SAMPLE, learn_features(SAMPLE, ["bipolar"], 1), months=3)
    # X by month, hospital by month, age, female, bipolar
    expected = [
        [0.5, 0, 0, 0, 1, 1, -1, 1, 1],
        [0, 0, 1.5, 0, 0, 0, 1, 0, 0],
        [0, 1.5, 0, 0, 0, 0, 2.5, 0, 1],
    ]
    np.testing.assert_array_equal(flattened(inputs).toarray(), expected)


def test_a_cases_labels_are_its_stays():
    assert labels_of(SAMPLE.subjects, ["pneumonia", "seizures"]).tolist() == [[1, 1], [0, 0], [0, 1]]


def test_max_sets_draws_whole_sets_whatever_the_row_order():
    sets, *windows = (each.lazy() for each in matched_tables(50, ["seizures"], months=2).values())
    drawn, reversed_, reseeded = (
        pooled_sample(rows, *windows, max_sets=20, seed=seed).subjects
        for rows, seed in ((sets, 1), (sets.reverse(), 1), (sets, 2))
    )
    assert (len(drawn), drawn["is_case"].sum()) == (40, 20)
    assert drawn.equals(reversed_) and not drawn.equals(reseeded)
