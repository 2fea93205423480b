"""The study file that goes with a simulated extract."""

from iatro_synth.claims.scenario import Scenario

_TEMPLATE = """\
# A study of {persons:,} simulated people (seed {seed}). truth.csv lists the drug effects planted in them.
# The default simulation enriches stays and adverse events: they are far more common than in real claims.
name = "simulated"
simulated = true

[period]
start = {start}

# The settings below suit a small, quick study. Remove them to get the defaults.
[matching]
age_tolerance_years = 2

[models]
hidden_sizes = [12]
max_epochs = 40
xgboost_trees = 60
forest_trees = 100
"""


def study_file(scenario: Scenario) -> str:
    return _TEMPLATE.format(persons=scenario.persons, seed=scenario.seed, start=scenario.start)
