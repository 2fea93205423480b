from iatro.design.tensors import pooled_sample
from iatro.lake.lake import Lake
from iatro.models.comparison import compare_models
from iatro.settings.study import Study


def run(lake: Lake, study: Study) -> None:
    """Train the biGRU and its comparators on the pooled sets, and score them on `test`."""
    sets, doses, hospital = map(lake.scan, ("matched_sets", "exposure_windows", "hospital_windows"))
    comparison = compare_models(
        pooled_sample(sets, doses, hospital, study.models.max_sets, study.seed), study
    )
    folder = lake.new_folder("model")
    if comparison.model is not None:
        comparison.model.save(folder)
    for name, table in comparison.tables.items():
        lake.write(name, table)
    for note in comparison.notes:
        lake.note(note)
