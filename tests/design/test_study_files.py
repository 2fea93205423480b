"""Study files: how one extends another, what is refused, and the ones that ship."""

import pytest

from design.claims import Claims, generated, through_match, windows
from iatro.errors import InputError
from iatro.settings.section import CONF, load
from iatro.settings.study import Study

BASE = 'name = "base"\nperiod.start = 2015-01-01\n'
SHIPPED = {path.stem: path for path in sorted((CONF / "studies").glob("*.toml"))}


@pytest.fixture
def write(tmp_path):
    def written(name, text):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return written


def test_tables_merge_and_lists_are_replaced(write):
    write("base.toml", BASE + '[matching]\nratio = 2\nage_tolerance_years = 3\nexact = ["sex", "ward"]')
    write("checks/middle.toml", 'extends = "../base.toml"\nseed = 9\nmatching.ratio = 4')
    study = load(
        Study, write("top.toml", 'extends = "checks/middle.toml"\nname = "top"\nmatching.exact = ["sex"]')
    )
    assert (study.name, study.seed, study.period.start.year) == ("top", 9, 2015)
    assert (study.matching.ratio, study.matching.age_tolerance_years, study.matching.exact) == (
        4,
        3,
        ("sex",),
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('extends = "base.toml"', "top.toml: name: Field required"),
        ('extends = "top.toml"', "top.toml: extends: 'top.toml' leads back"),
        ('extends = "loop.toml"', "loop.toml: extends: './top.toml' leads back"),
        ('extends = "absent.toml"', "top.toml: extends: 'absent.toml' is not the name of a file"),
        ('extends = ["base.toml"]', "top.toml: extends: .* is not the name of a file"),
        ('extends = "broken.toml"', "broken.toml: not valid TOML"),
    ],
)
def test_faults_in_extends(write, text, message):
    write("base.toml", BASE)
    write("loop.toml", 'extends = "./top.toml"')
    write("broken.toml", "name =")
    with pytest.raises(InputError, match=message):
        load(Study, write("top.toml", text))


def test_a_path_starts_from_the_file_that_gives_it_and_its_content_is_a_setting(write):
    data = write("base/bmi.csv", "person_id,date,bmi\n")
    write("base/base.toml", BASE + 'covariates.bmi.file = "bmi.csv"')
    study = load(Study, write("top.toml", 'extends = "base/base.toml"\nname = "top"'))
    assert study.covariates["bmi"].file == data.resolve()
    dumped = study.model_dump(mode="json")
    data.write_text("person_id,date,bmi\na,2018-01-01,20\n")
    assert study.model_dump(mode="json")["covariates"] != dumped["covariates"]
    data.unlink()
    stored = Study.model_validate(study.model_dump(mode="json", round_trip=True))
    assert stored.model_dump()["covariates"]["bmi"]["sha256"] is None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("cohort.disorders = {}", "at least one of disorders and new_users"),
        ("cohort.min_age = 70", "min_age is above max_age"),
        ('outcomes.any = ["R33"]', "kept for the pooled outcomes"),
        ('outcomes.fall = ["F25-F20"]', "neither an ICD-10 code"),
        ("matching.ration = 2", "matching.ration: unknown key"),
        ("covariates.x = { days = 3 }", "give codes, atc or file"),
        ('covariates.x = { codes = ["E11"], file = "top.toml" }', "not both"),
        ('covariates.x = { file = "top.toml", dated = false, days = 3 }', "days needs a file with dates"),
        ('covariates.x = { file = "absent.csv" }', "file: 'absent.csv' is not the name of a file"),
        ('groups.x = { atc = ["B01"], reference = "B01AA03" }', "B01 is not under study"),
        ('groups.x = { atc = ["N05B"], reference = "N05AH02" }', "N05AH02 is not in the group"),
        ('groups.x = { atc = ["N05C"], reference = "N05CD08" }', "give substances.N05CD08.unit_mg_day"),
        ('groups.N05B = { atc = ["N05B"], reference = "N05BA01" }', "not an ATC code"),
        ('groups.age = { atc = ["N05B"], reference = "N05BA01" }', "age is a built-in variable"),
        (
            'groups.x = { atc = ["N05"], reference = "N05AH02" }\n'
            'groups.y = { atc = ["N05BA"], reference = "N05BA01" }',
            "groups.x and groups.y both hold N05BA",
        ),
    ],
)
def test_settings_that_are_refused(write, text, message):
    with pytest.raises(InputError, match=message):
        load(Study, write("top.toml", BASE + text))


def test_codes_may_be_dotted_lower_case_or_ranges(write):
    study = load(Study, write("top.toml", BASE + 'outcomes.x = ["k59.0", "I42.8-I42.9", "F03+0"]'))
    assert study.outcomes["x"].codes == ("F03+0", "I428", "I429", "K590")


@pytest.mark.parametrize("name", sorted(SHIPPED.keys() - {"main"}))
def test_a_shipped_study_differs_from_the_main_one_and_runs(name):
    study, main = load(Study, SHIPPED[name]), load(Study, SHIPPED["main"])
    assert study.name == name
    assert study.model_dump(exclude={"name"}) != main.model_dump(exclude={"name"})
    attrition = through_match(generated(1), study)["attrition"]
    assert set(attrition["outcome"]) == {*study.outcomes, "any"}


def test_the_default_lists_lie_between_the_narrow_and_the_broad():
    narrow, main, broad = (load(Study, SHIPPED[n]).outcomes for n in ("narrow-codes", "main", "broad-codes"))
    for smaller, larger in ((narrow, main), (main, broad)):
        assert list(smaller) == list(larger)
        assert all(code.startswith(larger[name].codes) for name in smaller for code in smaller[name].codes)


def test_bleeding_in_new_users_needs_only_its_study_file():
    claims, study = Claims(), load(Study, SHIPPED["bleeding"])
    people = {"case": "K922", "control": "S720", "old user": "S720", "young": "K922"}
    for who, code in people.items():
        claims.person(who, born="1950-01-01" if who == "young" else "1935-01-01").stay(
            who, "2018-03-20", code
        )
        claims.buy(who, "2018-02-18", 450, "B01AA12")
    for year in (2015, 2016, 2017):
        claims.buy("old user", f"{year}-03-01", 600, "B01AF01").buy(
            "old user", f"{year}-09-01", 600, "B01AF01"
        )
    members = through_match(claims.condition("case", "N183", "2016-01-01"), study)["matched_sets"]
    assert sorted(members.filter(outcome="gastrointestinal_bleeding")["person_id"]) == ["case", "control"]
    tables = windows(claims, [("case", "2018-03-20")], study)
    latest = tables["exposure_windows"].filter(months_before=0).select("atc", "smoothed_mg_day")
    assert latest.rows() == [("vitamin_K_antagonists", pytest.approx(5 * 5 / 6))]
    assert tables["covariates"].filter(value=1)["name"].to_list() == ["kidney_disease"]
