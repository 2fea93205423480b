import polars as pl

from iatro.lake.lake import Lake
from iatro.settings.study import Study
from iatro.stats.odds_ratios import Exposure


def run(lake: Lake, study: Study) -> None:
    """Add the paper's odds ratios: those of the drugs among each outcome's ten strongest features."""
    sets, doses, hospital = map(lake.scan, ("matched_sets", "exposure_windows", "hospital_windows"))
    top = Exposure(sets, doses, hospital, study).top_drugs(lake.scan("shap_features").collect())
    lake.write("odds_ratios", pl.concat([lake.scan("odds_ratios").filter(model="all").collect(), top]))
    if top.is_empty():
        lake.note("No top10 odds ratios: no drug is among an outcome's ten strongest features.")
