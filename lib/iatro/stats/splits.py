"""Stratified splits that keep each patient's rows together."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.model_selection import StratifiedKFold, train_test_split

from iatro.stats.metrics import Flags

PARTS = ("training", "validation", "test")


def three_way(labels: ArrayLike, seed: int) -> NDArray[np.str_]:
    """Each patient's part: 70% training, 15% validation and 15% test, with events shared out alike."""
    strata = np.asarray(labels)
    _, rest = train_test_split(np.arange(len(strata)), train_size=0.7, stratify=strata, random_state=seed)
    validation, test = train_test_split(rest, test_size=0.5, stratify=strata[rest], random_state=seed)
    part = np.zeros(len(strata), dtype=np.intp)
    part[validation], part[test] = 1, 2
    return np.array(PARTS)[part]


def patient_folds(patients: ArrayLike, labels: ArrayLike, count: int, seed: int) -> list[Flags]:
    """Which rows each fold holds out. Patients with an event in any row are shared out alike."""
    _, patient_of_row = np.unique(np.asarray(patients), return_inverse=True)
    has_event = np.bincount(patient_of_row, weights=np.asarray(labels, dtype=float)) > 0
    splitter = StratifiedKFold(count, shuffle=True, random_state=seed)
    return [np.isin(patient_of_row, held_out) for _, held_out in splitter.split(has_event, has_event)]
