from functools import partial

from iatro.design.purchases import DISPENSATION_COLUMNS
from iatro.design.windows import subject_windows
from iatro.lake.lake import Lake
from iatro.settings.study import Study


def run(lake: Lake, study: Study) -> None:
    """Rebuild each subject's doses and hospital days from what was known before their index date."""
    claims = lake.spread(
        "stays", matched_sets=["person_id", "index_date"], dispensations=DISPENSATION_COLUMNS
    )
    with lake.compute(claims.by("person_id", partial(subject_windows, settings=study))) as result:
        lake.write("exposure_windows", result)
        lake.write("hospital_windows", result)
    if lake.scan("exposure_windows").head(1).collect().is_empty():
        lake.note("No exposure: no matched subject bought a drug under study in their window.")
