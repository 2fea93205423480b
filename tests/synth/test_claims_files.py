"""The files that `simulate` writes."""

import re
from collections import defaultdict

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from iatro.errors import InputError
from iatro.settings.section import load
from iatro.settings.study import Study
from iatro_jobs.simulate import simulate
from iatro_synth.claims.extract import Extract
from iatro_synth.claims.forms.delivery import schedule
from iatro_synth.claims.forms.saving import Layout
from iatro_synth.claims.scenario import BLOCK_PERSONS, Scenario


def tables(folder, separator=";"):
    """Each table as text, its parts, years of claims and deliveries end to end."""
    parts = defaultdict(list)
    for path in sorted(folder.rglob("*.csv")):
        name = re.sub(r"(_20\d\d)?(_part\d+)?$", "", path.stem)
        parts[name].append(pl.read_csv(path, separator=separator, infer_schema=False))
    return {name: pl.concat(frames) for name, frames in parts.items()}


@pytest.fixture(scope="module")
def simulation(tmp_path_factory):
    folder = tmp_path_factory.mktemp("simulation")
    simulate(folder, 1_000, years=3)
    return folder


@pytest.fixture(scope="module")
def snds(simulation):
    return tables(simulation / "extract")


@pytest.mark.parametrize(("format", "separator"), [("snds", ";"), ("plain", ",")])
def test_any_partitioning_gives_the_same_data(tmp_path, format, separator):
    scenario = Scenario(BLOCK_PERSONS + 101, years=1)
    for name, parts in {"whole": [range(2)], "split": [range(1, 2), range(1)]}.items():
        extract = Extract(scenario, Layout(format), schedule(scenario, 1), tmp_path / name)
        extract.prepare()
        for blocks in parts:
            list(extract.write_part(blocks))
    whole, split = (tables(tmp_path / name, separator) for name in ("whole", "split"))
    assert whole.keys() == split.keys() != set()
    for name in whole:
        assert_frame_equal(whole[name], split[name], check_row_order=False)


def test_the_seed_alone_fixes_the_bytes(tmp_path):
    def written(name, seed):
        simulate(tmp_path / name, 50, seed, years=1)
        return {path.name: path.read_bytes() for path in (tmp_path / name).rglob("*.csv")}

    assert written("first", 1) == written("again", 1) != written("other", 2)


def test_the_study_file_and_truth_come_with_it(simulation):
    study, truth = load(Study, simulation / "study.toml"), pl.read_csv(simulation / "truth.csv")
    assert study.simulated
    assert (simulation / "extract" / "SIMULATED").exists()
    assert set(truth["outcome"]) == set(study.outcome_names)
    assert set(truth["timing"]) == {"acute", "cumulative"}
    assert [study.drug_unit(atc) for atc in truth["atc"]] == truth["unit_mg_day"].to_list()


def test_the_claims_have_the_mess_of_real_ones(snds):
    claims, lines = snds["ER_PRS_F"], snds["ER_PHA_F"]
    assert (lines["PHA_ACT_QSN"].cast(int) < 0).any()
    delay = claims["FLX_TRT_DTD"].str.to_date("%d/%m/%Y") - claims["EXE_SOI_DTD"].str.to_date("%d/%m/%Y")
    assert delay.dt.total_days().min() == 0
    assert 365 < delay.dt.total_days().max() <= 27 * 31
    assert "71" in claims["DPN_QLF"]
    assert set(snds["ER_ETE_F"]["ETE_IND_TAA"]) == {"1", "2"}
    assert re.fullmatch(r"\d\d[A-Z]{3}\d{4}:00:00:00", lines["FLX_DIS_DTD"][0])


def test_the_registries_have_the_mess_of_real_ones(snds):
    people = snds["IR_BEN_R"]
    assert people["BEN_IDT_ANO"].is_duplicated().any(), "several ids a person"
    assert people["BEN_NIR_PSA"].is_duplicated().any(), "twins"
    assert people["BEN_NIR_ANO"].has_nulls()
    assert set(people["BEN_CDI_NIR"]) == {"00", "01"}
    assert 0.9 < (people["BEN_DCD_DTE"] == "01JAN1600").mean() < 1
    assert "01JAN1600:00:00:00" in snds["IR_IMB_R"]["IMB_ALD_DTF"]
    assert "13" in snds["IR_IMB_R"]["IMB_ETM_NAT"]


def test_a_psychiatric_stay_over_new_year_is_in_both_years(snds):
    same = ["NIR_ANO_17", "ETA_NUM_EPMSI", "EXE_SOI_DTD"]
    both = snds["T_RIP20C"].join(snds["T_RIP21C"], on=same)
    assert both.height > 0
    assert both["EXE_SOI_DTF"].is_null().all()
    assert (both["RIP_NUM"] != both["RIP_NUM_right"]).all()


def test_deliveries_split_the_same_rows_by_flow_month(tmp_path, snds):
    simulate(tmp_path, 1_000, years=3, deliveries=3)
    folders = sorted((tmp_path / "extract").iterdir())
    assert [folder.name for folder in folders] == ["2021-02", "2022-04", "2023-06"]
    assert all((folder / "SIMULATED").exists() for folder in folders)
    for folder in folders:
        processed = tables(folder)["ER_PRS_F"]["FLX_TRT_DTD"].str.to_date("%d/%m/%Y")
        assert f"{processed.max():%Y-%m}" == folder.name
    # The registries come whole each time.
    latest = tables(folders[-1])
    together = tables(tmp_path / "extract") | {name: latest[name] for name in ("IR_BEN_R", "IR_IMB_R")}
    assert together.keys() == snds.keys()
    for name, table in snds.items():
        assert_frame_equal(together[name], table, check_row_order=False)


@pytest.mark.parametrize("format", ["snds", "plain"])
@pytest.mark.parametrize("persons", [1, 2, 7])
def test_a_handful_of_people_can_be_simulated(tmp_path, format, persons):
    counts = simulate(tmp_path, persons, format=format, years=1, deliveries=2)
    assert counts.filter(pl.col("file").is_in(["persons", "IR_BEN_R"]))["rows"].min() >= persons


def test_full_width_adds_the_unused_columns(tmp_path):
    simulate(tmp_path, 20, years=1, file_type="parquet", full_width=True)
    assert pl.read_parquet(tmp_path / "extract" / "ER_PRS_F_2022_part000.parquet").width > 120


@pytest.mark.parametrize(
    ("arguments", "message"),
    [({"persons": 0}, "persons"), ({"years": 15}, "years"), ({"deliveries": 55}, "deliveries")],
)
def test_impossible_sizes_are_refused(tmp_path, arguments, message):
    with pytest.raises(InputError, match=message):
        simulate(tmp_path / "new", **arguments)
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[mess]\ntwin = 0.1", "mess.twin: unknown key"),
        ("[mess]\ntwins = 2", "mess.twins"),
        ("companions = [{atc = 'N05AD01', companion = 'X', share = 1}]", "no substance X"),
        ("[people]\nages = [60, 20]", "lower bound comes first"),
    ],
)
def test_bad_parameters_are_named(tmp_path, text, message):
    (tmp_path / "world.toml").write_text(text)
    with pytest.raises(InputError, match=f"world.toml: .*{message}"):
        simulate(tmp_path / "new", 10, parameters=tmp_path / "world.toml")


def test_a_folder_in_use_is_left_alone(simulation):
    with pytest.raises(InputError, match="not empty"):
        simulate(simulation, 10)
