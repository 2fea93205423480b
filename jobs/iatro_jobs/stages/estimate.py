from iatro.lake.lake import Lake
from iatro.settings.study import Study
from iatro.stats.odds_ratios import Exposure, notes_on


def run(lake: Lake, study: Study) -> None:
    """Estimate every drug's odds ratio for each outcome, on the outcome's own sets."""
    sets, doses, hospital = map(lake.scan, ("matched_sets", "exposure_windows", "hospital_windows"))
    odds_ratios = Exposure(sets, doses, hospital, study).all_drugs()
    lake.write("odds_ratios", odds_ratios)
    for note in notes_on(odds_ratios, study):
        lake.note(note)
