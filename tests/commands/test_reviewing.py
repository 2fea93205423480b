"""Checks, comparisons and one person's explanation, from the command line on a real lake."""

import shutil

import polars as pl
import pytest

from iatro import open_lake
from iatro.settings.section import CONF
from lakes import SMALL_STUDY, attempt, iatro
from report.made_up import Report

pytestmark = pytest.mark.xdist_group("reviewing")
STUDY = f'name = "main"{SMALL_STUDY}'


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reviewed") / "made"
    iatro("simulate", folder, "--persons", 10_000, "--years", 3, "--format", "plain")
    (folder / "main.toml").write_text(STUDY)
    iatro("init", folder / "checks", "--like", "checks", "--base", folder / "main.toml")
    iatro("ingest", folder / "extract", "--lake", folder / "lake")
    for name in "lagged", "negative-controls":
        iatro("estimate", "--lake", folder / "lake", "--study", folder / "checks" / f"{name}.toml")
    iatro("run", "--lake", folder / "lake", "--study", folder / "main.toml")
    return folder


def test_the_report_shows_the_checks_that_were_run(folder):
    report = Report(folder / "lake" / "studies" / "main")
    assert report.csv("check_studies")["Study"].to_list() == ["lagged", "negative-controls"]
    assert "out of date" not in report.text
    ours = report.csv("checks").filter(check="lagged").drop_nulls("odds_ratio")
    theirs = open_lake(folder / "lake", "main-lagged").read("odds_ratios")
    both = ours.join(theirs, on=["outcome", "atc"])
    assert len(both)
    assert both["odds_ratio"].to_list() == pytest.approx(both["odds_ratio_right"].to_list(), rel=1e-3)


def test_a_check_counts_only_while_it_varies_the_study_as_it_is(folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "copy")
    (copy / "main.toml").write_text(STUDY + "odds_ratios.min_discordant_sets = 25\n")
    run = ("run", "--lake", copy / "lake", "--study", copy / "main.toml")
    assert "not counted: main-lagged and main-negative-controls" in iatro(*run).out
    iatro("estimate", "--lake", copy / "lake", "--study", copy / "checks" / "lagged.toml")
    assert "not counted: main-negative-controls." in iatro(*run).out
    assert "Nothing new" in iatro(*run).err


def test_compare_leaves_out_negative_controls_unless_asked(folder, tmp_path):
    iatro("compare", "--lake", folder / "lake", "--out", tmp_path / "all.html", "--drug", "N05AH04")
    assert set(pl.read_csv(tmp_path / "all_files" / "forest.csv")["study"]) == {"main", "main-lagged"}


def test_one_persons_values_are_those_of_the_explain_stage(folder, tmp_path):
    lake = open_lake(folder / "lake", "main")
    stored = lake.read("shap_values").sort("person_id", "index_date", "outcome").row(0, named=True)
    own = lake.explain_person(stored["person_id"], stored["index_date"]).filter(outcome=stored["outcome"])
    by_feature = own.group_by("feature", maintain_order=True).agg(pl.sum("shap"))["shap"]
    assert by_feature.to_list() == pytest.approx(stored["by_feature"], abs=1e-6)
    page = tmp_path / "person.html"
    said = iatro("explain-person", stored["person_id"], "--lake", lake.root, "--study", "main", "--out", page)
    assert said.out.startswith("SIMULATED")
    assert stored["person_id"] not in said.out + said.err + page.read_text()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["compare", "main"], "two studies or more"),
        (["compare", "main", "other"], "no study 'other'"),
        (["compare", "--out", "lake/studies/main/page.html"], "inside the lake"),
        (["explain-person", "NOBODY", "--study", "main"], "in none of the study's `matched_sets`"),
        (["explain-person", "NOBODY", "--study", "main-lagged"], "no trained model"),
    ],
)
def test_mistakes_are_named(folder, monkeypatch, arguments, cause):
    monkeypatch.chdir(folder)
    outcome = attempt(*arguments, "--lake", "lake")
    assert (outcome.code, cause in outcome.err, "NOBODY" in outcome.err) == (2, True, False), outcome.err


def test_a_second_study_needs_only_its_file(tmp_path):
    world = CONF / "simulations" / "bleeding.toml"
    iatro("simulate", tmp_path / "made", "--persons", 5_000, "--format", "plain", "--parameters", world)
    iatro("init", tmp_path / "bleeding.toml", "--like", "bleeding")
    study = ("--study", tmp_path / "bleeding.toml", "--until", "estimate")
    iatro("run", tmp_path / "made" / "extract", "--lake", tmp_path / "lake", *study)
    lake = open_lake(tmp_path / "lake")
    # Those who are 75 at admission may be 74 at the window's start, where `age` is taken.
    assert lake.read("matched_sets").filter("is_case")["age"].min() in (74, 75)
    row = lake.read("odds_ratios").filter(outcome="any", atc="B01AF01")
    assert row["ci_low"].item() > 1
