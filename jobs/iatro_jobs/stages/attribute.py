from functools import partial

from iatro.design.tensors import pooled_sample
from iatro.explain.attribution import EMPTY, attribution_tasks
from iatro.explain.importance import importance_tables
from iatro.lake.gpus import on_assigned_gpu
from iatro.lake.lake import Lake
from iatro.lake.spread import Spread
from iatro.models.stored import StoredModel
from iatro.settings.study import Study
from iatro_schemas.results import SHAP_TABLES


def run(lake: Lake, study: Study) -> None:
    """Explain the biGRU's scores on `test` by expected gradients."""
    if lake.scan("model_inputs").collect().is_empty():
        lake.note("Nothing to explain: no model was trained.")
        for table in SHAP_TABLES:
            lake.write(table.name, table.empty())
        return
    sets, doses, hospital = map(lake.scan, ("matched_sets", "exposure_windows", "hospital_windows"))
    sample = pooled_sample(sets, doses, hospital, study.models.max_sets, study.seed)
    tasks = attribution_tasks(StoredModel.load(lake.folder("model")), sample, study.explanation, study.seed)
    placed = [partial(on_assigned_gpu, task) for task in tasks]
    with lake.compute(Spread(placed, EMPTY, sum(task.size for task in tasks), heavy_tasks=True)) as result:
        lake.write("shap_values", result)
        tables = importance_tables(tasks, result.collect("shap_values"), result.collect("cells"))
    for name, frame in tables.items():
        lake.write(name, frame)
