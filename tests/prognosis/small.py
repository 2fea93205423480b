"""The shipped studies with models small enough to fit in a second."""

import re
from functools import cache

from iatro.files.spelling import USUAL
from iatro.prognosis.columns import Source
from iatro.prognosis.settings import shipped
from iatro.settings.section import load
from iatro_jobs.cohort_study import DESTABILISATION, NON_RESPONSE

JOBS = {"destabilisation": DESTABILISATION, "non-response": NON_RESPONSE}
_SMALL = {
    "folds": 2,
    "resamples": 100,
    "trees": 8,
    "trees_in_search": 2,
    "width": 8,
    "max_epochs": 2,
    "batch_size": 256,
    "learning_rate": 0.02,
}


def settings_file(name, folder):
    text = shipped(name).read_text()
    for key, value in _SMALL.items():
        text = re.sub(rf"(?m)^{key} = .*", f"{key} = {value}", text)
    path = folder / f"{name}.toml"
    path.write_text(text)
    return path


def small_study(name, folder):
    return JOBS[name].study(load(JOBS[name].kind, settings_file(name, folder)))


@cache
def simulated(name, seed=1):
    """The shipped simulator's rows, and their true risks."""
    job = JOBS[name]
    return job.simulate(job.default_parameters, load(job.kind, shipped(name)), seed)


def read(study, rows, folder):
    """These rows, as a user's file."""
    rows.write_csv(folder / "mine.csv")
    return study.read(Source(folder / "mine.csv", USUAL))
