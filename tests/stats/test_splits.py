import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from iatro.stats.splits import PARTS, patient_folds, three_way


@given(st.integers(30, 300), st.integers(30, 300), st.integers(0, 1000))
def test_each_part_has_its_share_of_each_outcome(events, others, seed):
    labels = np.repeat([1, 0], [events, others])
    parts = three_way(labels, seed)
    for name, share in zip(PARTS, (0.7, 0.15, 0.15), strict=True):
        assert np.abs(np.bincount(labels[parts == name]) - share * np.array([others, events])).max() < 2


@given(st.lists(st.integers(1, 3), min_size=20, max_size=40), st.integers(0, 1000))
def test_every_row_is_held_out_once_with_all_of_its_patients_rows(rows_of_patient, seed):
    patients = np.random.default_rng(seed).permutation(
        np.repeat(range(len(rows_of_patient)), rows_of_patient)
    )
    folds = patient_folds(patients, patients % 2, 5, seed)
    assert (np.sum(folds, axis=0) == 1).all()
    assert not any(set(patients[fold]) & set(patients[~fold]) for fold in folds)
