from functools import partial

from iatro.design.doses import monthly_doses
from iatro.design.purchases import DISPENSATION_COLUMNS
from iatro.lake.lake import Lake
from iatro.settings.study import Study


def run(lake: Lake, study: Study) -> None:
    """Turn the members' purchases into a daily dose for each calendar month."""
    claims = lake.spread(
        cohort=["person_id"], persons=["person_id", "death_date"], dispensations=DISPENSATION_COLUMNS
    )
    with lake.compute(claims.by("person_id", partial(monthly_doses, settings=study))) as result:
        lake.write("monthly_doses", result)
    if lake.scan("monthly_doses").head(1).collect().is_empty():
        lake.note("No doses: no member of the cohort bought a drug listed in drugs.atc.")
