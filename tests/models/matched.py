"""Made-up matched sets with known effects, and a lake in memory for the stages that read them."""

import pickle
from contextlib import contextmanager
from datetime import date, timedelta
from types import SimpleNamespace

import numpy as np
import polars as pl

from iatro.lake.spread import merge
from iatro.settings.study import Study
from iatro_schemas.catalogue import TABLES
from models.stock import made_up_subjects

MG = 40.0  # about a usual daily dose
LOG_ODDS_PER_MG = 0.05


def atc(drug):
    return f"N05Z{'ABCDEFGHIJ'[drug // 10]}{drug % 10:02d}"


def study_with(**sections):
    return Study.model_validate({"name": "test", "period": {"start": date(2015, 1, 1)}} | sections)


def matched_tables(sets, outcomes, drugs=8, months=18, size=2, seed=0):
    """Each set has one of the outcomes, the k-th caused by drug k's last month, and is among `any` too."""
    generator = np.random.default_rng(seed)
    subjects = np.arange(sets * size)
    monthly, _, _ = made_up_subjects(len(subjects), drugs + 1, months, outputs=1, seed=seed)
    doses = monthly[:, :drugs].astype(float) * MG
    cause = np.repeat(generator.integers(len(outcomes), size=sets), size)
    # The largest of log odds plus Gumbel noise is a draw from their softmax.
    luck = LOG_ODDS_PER_MG * doses[subjects, cause, 0] + generator.gumbel(size=len(subjects))
    is_case = luck == np.repeat(luck.reshape(sets, size).max(axis=1), size)
    person = subjects % max(size, len(subjects) * 3 // 4)  # so some people are in two sets
    keys = pl.DataFrame(
        {
            "person_id": [f"p{each}" for each in person],
            "index_date": [date(2018, 1, 1) + timedelta(int(each) // size % 1999) for each in subjects],
        }
    )
    own = keys.with_columns(
        outcome=pl.Series(np.array(outcomes)[cause]),
        set_id=pl.Series(subjects // size).cast(pl.String),
        is_case=is_case,
        stay_id=None,
        split=pl.Series([f"fold{each % 7}" if 1 <= each % 7 <= 5 else "test" for each in person]),
        ward=pl.lit("general"),
        sex=pl.Series(np.repeat(generator.choice(["F", "M"], sets), size)),
        age=np.repeat(generator.integers(18, 65, sets), size),
        charlson=0,
        disorders=pl.Series(
            [[name] for name in np.repeat(generator.choice(study_with().disorder_names, sets), size).tolist()]
        ),
        comorbidities=[],
        events=pl.Series([[outcomes[k]] * int(case) for k, case in zip(cause, is_case, strict=True)]),
    )
    both = pl.concat([own, own.with_columns(outcome=pl.lit("any"))])
    subject, drug, month = np.nonzero(doses)
    in_hospital = monthly[:, drugs] > 0
    tables = {
        "matched_sets": both.with_columns(set_id=pl.col("outcome") + "-" + pl.col("set_id")),
        "exposure_windows": keys[subject].with_columns(
            atc=pl.Series([atc(each) for each in range(drugs)])[drug],
            months_before=month,
            smoothed_mg_day=doses[subject, drug, month],
        ),
        "hospital_windows": keys.with_columns(
            **{
                name: generator.poisson(0.5, len(keys)) for name in ("days_1_30", "days_31_90", "days_91_180")
            },
            months=pl.Series([np.flatnonzero(each).tolist() for each in in_hospital]),
        ),
    }
    return {name: TABLES[name].conform(frame) for name, frame in tables.items()}


class MemoryLake:
    """It holds every write to its table's declared columns and key."""

    def __init__(self, tables, folder):
        self.tables, self.root, self.notes = dict(tables), folder, []
        self.note = self.notes.append

    def scan(self, name):
        return self.tables[name].lazy()

    def write(self, name, source):
        frame = TABLES[name].conform(source if isinstance(source, pl.DataFrame) else source.collect(name))
        assert not frame.select(TABLES[name].key).is_duplicated().any()
        self.tables[name] = frame.sort(TABLES[name].key)

    def folder(self, kind):
        return self.root / kind

    def new_folder(self, kind):
        self.folder(kind).mkdir(parents=True, exist_ok=True)
        return self.folder(kind)

    @contextmanager
    def compute(self, spread):
        """As executors do, it runs copies of the tasks, and keeps no order."""
        tasks = pickle.loads(pickle.dumps(spread.tasks))
        made = merge([spread.empty, *(frames for task in reversed(tasks) for frames in task())])
        yield SimpleNamespace(collect=made.__getitem__)
