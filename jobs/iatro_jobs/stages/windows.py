from functools import partial

import polars as pl

from iatro.design.covariates import from_claims, from_files, notes_on
from iatro.design.groups import left_out_of_groups
from iatro.design.purchases import DISPENSATION_COLUMNS
from iatro.design.windows import subject_windows
from iatro.lake.lake import Lake
from iatro.settings.study import Study

_COLUMNS = {"matched_sets": ["person_id", "index_date"], "dispensations": DISPENSATION_COLUMNS}


def run(lake: Lake, study: Study) -> None:
    """Rebuild each subject's doses, hospital days and covariates as known before their index date."""
    covariates = _covariates(lake, study)
    lake.write("covariates", covariates)
    claims = lake.spread("stays", **_COLUMNS)
    with lake.compute(claims.by("person_id", partial(subject_windows, settings=study))) as result:
        lake.write("exposure_windows", result)
        lake.write("hospital_windows", result)
    exposures = lake.scan("exposure_windows").select("atc").unique().collect()["atc"]
    if exposures.is_empty():
        lake.note("No exposure: no matched subject bought a drug under study in their window.")
    for note in (*left_out_of_groups(exposures, study), *notes_on(covariates)):
        lake.note(note)


def _covariates(lake: Lake, study: Study) -> pl.DataFrame:
    subjects = lake.scan("matched_sets").select("person_id", "index_date").collect()
    covariates = from_files(subjects, study.covariates)
    if listed := {name: each for name, each in study.covariates.items() if each.file is None}:
        claims = lake.spread("conditions", "stays", "diagnoses", **_COLUMNS)
        with lake.compute(claims.by("person_id", partial(from_claims, covariates=listed))) as result:
            return pl.concat([covariates, result.collect("covariates")])
    return covariates
