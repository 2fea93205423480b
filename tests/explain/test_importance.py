import numpy as np
import polars as pl
import pytest

from iatro.design.inputs import Feature
from iatro.explain.importance import Explained, months_to_half

FEATURES = [Feature("X", "drug"), Feature("in_hospital", "hospital"), Feature("female", "static")]
CELLS = np.array([[1.0, 1, 2], [4, 2, 0]])


def explained(values, levels, people=None):
    people = np.arange(len(values)) if people is None else np.array(people)
    frame = pl.DataFrame({"by_feature": values})
    return Explained("seizures", FEATURES, frame, people, np.array(levels, dtype=float), CELLS)


def test_each_subject_counts_equally_however_large_their_values():
    rows = explained([[-100.0, 300, 0], [0.5, 0.5, -1]], np.zeros((2, 3))).by_feature()
    found = [(row["feature"], row["rank"], row["importance"], row["months_to_half"]) for row in rows]
    assert found == [("in_hospital", 1, 0.5, 1), ("X", 2, 0.25, 2), ("female", 3, 0.25, None)]


def test_months_with_and_without_hospital():
    rows = pl.DataFrame(list(explained([[0.0] * 3], [[0] * 3]).by_month()))
    expected = [[0.5, 0.5, 0.25], [0.3, 0.8, 0.25], [0.2, 1, 0.5]]
    np.testing.assert_allclose(rows["importance", "cumulative", "drug_importance"].to_numpy(), expected)


@pytest.mark.parametrize(("shares", "months"), [([5, 5], 1), ([4, 6], 2), ([0.1] * 18, 9), ([0, 0], None)])
def test_months_to_half(shares, months):
    assert months_to_half(np.array(shares)) == months


@pytest.mark.parametrize(("people", "shown"), [(10, False), (11, True)])
def test_ten_people_or_fewer_get_no_level_and_no_direction_however_often_they_are_subjects(people, shown):
    users, others = [[-1.0, 0, 0]] * 20, [[1.0, 0, 0]] * 20
    who = [*np.arange(20) % people, *range(100, 120)]
    outcome = explained(users + others, [[1, 0, 0]] * 20 + [[0, 0, 0]] * 20, who)
    levels = [(row["level"], row["share"]) for row in outcome.by_level() if row["feature"] == "X"]
    assert levels == [("none", 1), ("low", -1)][: 1 + shown]
    assert next(outcome.by_feature())["direction"] == (pytest.approx(-1) if shown else None)
