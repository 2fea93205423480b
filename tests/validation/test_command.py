"""`iatro validate`, from the command line: the quick seeded validation, resuming, and bad plans."""

import polars as pl
import pytest

from iatro_jobs import validate
from iatro_synth.validation.plan import load_plan
from lakes import attempt, iatro

pytestmark = pytest.mark.xdist_group("validation")

TINY = """
[analyses]
default = {}
[experiments.tiny]
persons = 60
populations = 2
analyses = ["default"]
"""


@pytest.fixture(scope="module")
def quick(tmp_path_factory):
    folder = tmp_path_factory.mktemp("quick")
    return folder, iatro("validate", folder, "--plan", "quick").out


def means(folder, **where):
    return dict(pl.read_csv(folder / "summary.csv").filter(**where)["measure", "mean"].rows())


@pytest.mark.parametrize("doses", ["claims", "true"])
def test_the_pipeline_finds_what_was_planted_and_little_else(quick, doses):
    """The bounds leave room for chance in one small population; docs/validation.md has the figures."""
    scores = means(quick[0], experiment="planted", analysis="default", doses=doses)
    assert scores["planted_estimated"] == 11
    assert scores["planted_found"] >= 6
    assert scores["false_findings"] <= 2
    assert scores["acute_coverage"] >= 7 / 9
    assert abs(scores["acute_bias"]) < 0.35


def test_the_claims_give_back_most_of_the_true_dose(quick):
    scores = means(quick[0], experiment="planted", analysis="default", doses="claims")
    assert 0.8 < scores["dose_rebuilt"] < scores["dose_rebuilt_without_stay"] < 1.05


def test_with_no_effects_tests_keep_their_level(quick):
    scores = means(quick[0], experiment="no-effects", doses="claims")
    assert scores["false_findings"] <= 0.5
    assert 0 < scores["harmless_significant"] < 0.08


def test_the_network_learns_the_planted_drugs(quick):
    folder, _ = quick
    scores = means(folder, model="network")
    assert scores["well_powered_in_top_ten"] >= 0.7
    assert 0.4 < scores["top_ten_kept"] < 1  # at 1, the second training was the first again
    assert 0.5 < scores["auc_bigru"] < scores["auc_true_risks"]
    assert "Simulated data" in (folder / "months.svg").read_text()


def test_results_are_labelled_simulated_and_hold_no_person(quick):
    folder, printed = quick
    assert printed.startswith("SIMULATED: 3 of the plan's 3 populations")
    assert pl.read_csv(folder / "effects.csv")["simulated"].all()
    assert not any(b"SIMP" in file.read_bytes() for file in folder.rglob("*.*"))


def test_a_second_run_fits_nothing_and_says_the_same(quick, monkeypatch):
    folder, printed = quick
    monkeypatch.setattr(validate, "run_trial", pytest.fail)
    assert iatro("validate", folder, "--plan", "quick").out == printed


def test_only_populations_that_are_missing_or_of_other_settings_are_run(tmp_path, monkeypatch):
    def seeds_run(plan, *options):
        ran = []
        monkeypatch.setattr(validate, "run_trial", lambda trial: ran.append(trial.scenario.seed) or [])
        (tmp_path / "plan.toml").write_text(plan)
        iatro("validate", tmp_path / "out", "--plan", tmp_path / "plan.toml", *options)
        return ran

    assert seeds_run(TINY) == [1, 2]
    assert seeds_run(TINY, "--seed", 2) == [3]
    (tmp_path / "out" / "populations" / "tiny_1" / "recipe.json").unlink()  # as if it had been killed
    assert seeds_run(TINY, "--summary") == []
    assert seeds_run(TINY) == [1]
    assert seeds_run(TINY.replace("60", "61")) == [1, 2]
    assert seeds_run(TINY.replace("60", "61").replace("{}", "{ changes.matching.ratio = 2 }")) == [1, 2]


def test_a_population_too_small_for_any_result_is_said_to_be(tmp_path):
    plan = TINY.replace("{}", "{ trainings = 2 }").replace("populations = 2", "populations = 1")
    (tmp_path / "plan.toml").write_text(plan)
    assert "too small" in iatro("validate", tmp_path / "out", "--plan", tmp_path / "plan.toml").out


@pytest.mark.parametrize(
    ("plan", "options", "cause"),
    [
        (TINY.replace('["default"]', '["other"]'), [], "experiments.tiny: no analysis is named other"),
        (TINY.replace("{}", '{ checked_by = "other" }'), [], "checked_by: no analysis is named other"),
        (TINY.replace("{}", "{ changes.matching.ration = 2 }"), [], "matching.ration: unknown key"),
        (TINY.replace("{}", '{ study = "nowhere" }'), [], "nowhere.toml: No such file"),
        (
            TINY.replace("{}", '{ changes.groups.g = { atc = ["N05BA"], reference = "N05BA01" } }'),
            [],
            "groups",
        ),
        (TINY + 'file = "world.toml"', [], "'world.toml' is not the name of a file"),
        (TINY.replace("tiny", '"../tiny"'), [], "should match pattern"),
        (TINY, ["--only", "large"], "--only: no experiment large; the plan has tiny"),
        (TINY, ["--summary"], "no population of this plan has finished"),
    ],
)
def test_a_mistake_is_named_before_anything_runs(tmp_path, plan, options, cause):
    (tmp_path / "plan.toml").write_text(plan)
    outcome = attempt("validate", tmp_path / "out", "--plan", tmp_path / "plan.toml", *options)
    assert (outcome.code, cause in outcome.err) == (2, True), outcome.err
    assert not (tmp_path / "out").exists()


def test_the_full_plan_runs_the_shipped_studies_on_consecutive_seeds():
    trials = load_plan("full").trials(seed=7, only=["planted"])
    assert [trial.scenario.seed for trial in trials] == list(range(7, 27))
    studies = trials[0].studies
    controls = {name: studies[name].matching.controls for name in ("default", "never-case", "cohort")}
    assert list(controls.values()) == ["risk-set", "never-case", "cohort"]
    assert (studies["paper"].models.readout, studies["paper"].odds_ratios.reduce_bias) == ("final", False)
    assert studies["paper"].period == studies["default"].period
