"""The report stage at the end of real runs on simulated claims."""

import re
from datetime import date
from pathlib import Path

import polars as pl
import pytest

from iatro.settings.study import Study
from iatro_jobs.refresh import refresh
from iatro_jobs.simulate import simulate
from report.made_up import Report

# Not marked simulated: the extract's own marker must label the report.
SETTINGS = {
    "name": "../main",
    "period": {"start": date(2020, 1, 1)},
    "outcomes": {"constipation": ["K590"], "pneumonia": ["J12-J18", "J690"]},
    "window": {"months": 3},
    "matching": {"age_tolerance_years": 10, "exact": ["ward"]},
    "models": {"hidden_sizes": [2], "max_epochs": 1, "comparators": [], "resamples": 20},
    "explanation": {"draws": 10},
}


def report_of(folder, paths, **settings):
    summary = refresh(folder / "lake", paths, Study.model_validate(SETTINGS | settings))
    page = Path(summary.report)
    assert page.parent.parent == folder / "lake" / "studies"
    return Report(page.parent)


@pytest.fixture(scope="module")
def deliveries(tmp_path_factory):
    folder = tmp_path_factory.mktemp("simulation")
    simulate(folder, 1_500, format="plain", years=3, deliveries=2)
    return sorted((folder / "extract").iterdir())


def test_two_runs_name_nobody_and_the_second_says_what_came(tmp_path, deliveries):
    early, late = deliveries
    first = report_of(tmp_path, [early], matching={})
    assert "first report" in first.text
    texts, before = first.everything(), first.csv("cases")["matched"].to_list()
    second = report_of(tmp_path, [late])
    assert f"Loaded since the previous report: {late.name}." in second.text
    assert "Simulated data." in second.text
    assert second.drawn("importance_by_feature")
    changed = second.csv("changed_cases")
    assert changed["before"].to_list() == before != changed["now"].to_list()
    assert changed["now"].to_list() == second.csv("cases")["matched"].to_list()

    ids = {
        each
        for name, column in (("persons", "person_id"), ("stays", "stay_id"), ("dispensations", "claim_id"))
        for each in pl.read_csv(next(late.glob(f"{name}*")))[column]
    }
    assert len(ids) > 1_500
    assert not ids & {word for text in texts + second.everything() for word in re.findall(r"[\w-]+", text)}


@pytest.mark.parametrize(
    ("settings", "step"),
    [
        (
            {"name": "no cohort", "cohort": {"disorders": {"rabies": ["A82"]}}},
            "Meets a disorder's definition",
        ),
        ({"name": "no cases", "outcomes": {"rabies": ["A82"]}}, "Admitted with the outcome"),
    ],
)
def test_an_empty_study_gets_a_page_that_says_why(tmp_path, deliveries, settings, step):
    report = report_of(tmp_path, deliveries[:1], **settings)
    assert f'No drug could be tested: nobody remains after the step "{step}' in report.findings
    assert "No model: " in report.text
