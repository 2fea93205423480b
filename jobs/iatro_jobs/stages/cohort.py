from functools import partial

from iatro.design.attrition import added_up, emptied_by
from iatro.design.cohort import select_cohort
from iatro.design.purchases import DISPENSATION_COLUMNS
from iatro.lake.lake import Lake
from iatro.settings.study import Study


def run(lake: Lake, study: Study) -> None:
    """Find who is in the cohort, and from when."""
    claims = lake.spread("persons", "conditions", "stays", "diagnoses", dispensations=DISPENSATION_COLUMNS)
    select = partial(select_cohort, rules=study.cohort, start=study.period.start, end=study.period.last_day)
    with lake.compute(claims.by("person_id", select)) as result:
        lake.write("cohort", result)
        lake.write("cohort_disorders", result)
        attrition = added_up(result.collect("counts"))
    lake.write("cohort_attrition", attrition)
    if not attrition["persons"].last():
        lake.note(f"The cohort is empty: {emptied_by(attrition)}.")
