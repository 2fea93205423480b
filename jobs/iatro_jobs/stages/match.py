from functools import partial

from iatro.design.attrition import outcome_attrition, outcomes_without_sets
from iatro.design.balance import balance, unmatched_balance
from iatro.design.candidates import find_candidates
from iatro.design.matching import independent_by, match
from iatro.lake.lake import Lake
from iatro.settings.study import Study


def run(lake: Lake, study: Study) -> None:
    """Match each outcome's cases to controls of the same month."""
    start, end = study.period.start, study.period.last_day
    matched = (
        lake.spread("cohort", "cohort_disorders", "persons", "conditions", "stays", "diagnoses")
        .by("person_id", partial(find_candidates, settings=study, seed=study.seed, start=start, end=end))
        .by(independent_by(study.matching), partial(match, settings=study, seed=study.seed))
    )
    with lake.compute(matched) as result:
        lake.write("matched_sets", result)
        counts, sets, unmatched = map(result.collect, ("counts", "matched_sets", "unmatched_cases"))
    attrition = outcome_attrition(lake.scan("cohort_attrition").collect(), counts, sets, study)
    lake.write("attrition", attrition)
    lake.write("balance", balance(sets, study))
    lake.write("unmatched_balance", unmatched_balance(sets, unmatched, study))
    for reason in outcomes_without_sets(attrition):
        lake.note(reason)
