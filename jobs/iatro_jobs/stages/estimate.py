import polars as pl

from iatro.lake.lake import Lake
from iatro.settings.study import Study
from iatro.stats.checks import checks
from iatro.stats.dose_response import dose_responses
from iatro.stats.odds_ratios import Exposure, notes_on
from iatro_schemas.results import CHECKS, DOSE_RESPONSE


def run(lake: Lake, study: Study) -> None:
    """Estimate every drug's odds ratio for each outcome, on the outcome's own sets, and check them."""
    sets, doses, hospital = map(lake.scan, ("matched_sets", "exposure_windows", "hospital_windows"))
    exposure = Exposure(sets, doses, hospital, study, lake.scan("covariates") if study.covariates else None)
    odds_ratios, refits, curves = exposure.all_drugs(), [CHECKS.empty()], [DOSE_RESPONSE.empty()]
    for terms in exposure.adjusted() if study.odds_ratios.refit else ():
        refits.append(checks(terms, odds_ratios))
        curves.extend(dose_responses(terms, odds_ratios))
    lake.write("odds_ratios", odds_ratios)
    lake.write("checks", pl.concat(refits))
    lake.write("dose_response", pl.concat(curves))
    for note in notes_on(odds_ratios, study):
        lake.note(note)
