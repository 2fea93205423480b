"""One person's explanation from a finished run. Nothing is written to the lake."""

from datetime import date

import polars as pl

from iatro.design.tensors import pooled_sample, sample_of
from iatro.errors import InputError
from iatro.explain.person import explanation
from iatro.lake.snapshot import Snapshot
from iatro.models.stored import StoredModel
from iatro.settings.study import Study


def explain_person(lake: Snapshot, person_id: str, index_date: date | None) -> pl.DataFrame:
    model = _current_model(lake)
    study = Study.model_validate(lake.manifest.studies[str(lake.study)].settings)
    sets, doses, hospital = map(lake.scan, ("matched_sets", "exposure_windows", "hospital_windows"))
    own = sets.filter(person_id=person_id, **({"index_date": index_date} if index_date else {})).collect()
    if own.is_empty():
        when = " on that date" if index_date else ""
        raise InputError(f"{lake.root}: that person is in none of the study's `matched_sets`{when}")
    sample = pooled_sample(sets, doses, hospital, study.models.max_sets, study.seed)
    return explanation(model, sample, sample_of(own, doses, hospital), study.explanation, study.seed)


def _current_model(lake: Snapshot) -> StoredModel:
    if lake.study is None:
        raise InputError(f"{lake.root}: name a study; it has {', '.join(lake.manifest.studies) or 'none'}")
    trained = lake.shelf.stages.get("train")
    if trained is None or lake.scan("model_inputs").collect().is_empty():
        raise InputError(
            f"{lake.root}: the study has no trained model; `iatro train` makes one or says why not"
        )
    if any(str(lake.pins()[name].digest) != digest for name, digest in trained.inputs.items()):
        raise InputError(
            f"{lake.root}: the study's sets or windows are newer than its model; run `iatro train`"
        )
    return StoredModel.load(lake.folder("model"))
