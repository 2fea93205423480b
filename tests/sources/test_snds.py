"""The SNDS rules, each on a delivery small enough to work out by hand."""

from datetime import date

import pytest

from lakes import ANNA, OLANZAPINE, PACK, attempt, deliver, fates, iatro, keys, rows, sales


@pytest.fixture
def load(tmp_path):
    """Each call is a later delivery into one lake. The first brings one person and one product."""

    def load(**tables):
        number = len(list(tmp_path.glob("in/*")))
        usual = {} if number else {"IR_BEN_R": [ANNA], "IR_PHA_R": [OLANZAPINE]}
        deliver(tmp_path / "in" / str(number), **usual | tables)
        iatro("ingest", tmp_path / "in", "--lake", tmp_path / "lake")
        return tmp_path / "lake"

    return load


def test_every_date_spelling_gives_its_day(load):
    spellings = ["31DEC2014", "01JAN2016:00:00:00", "02Jan2007:22:12:17", "07/03/2008", "2014-12-30"]
    lake = load(**sales(*(("NIR-A", day, 1) for day in spellings)))
    assert [str(day) for (day,) in rows(lake, "SELECT date FROM dispensations ORDER BY claim_id")] == [
        "2014-12-31", "2016-01-01", "2007-01-02", "2008-03-07", "2014-12-30",
    ]  # fmt: skip


def test_lost_zeros_and_added_decimals_are_mended(load):
    lake = load(
        ER_PRS_F=[f"{keys(1)};NIR-A;1.0;01/01/2019;0.0"],
        ER_PHA_F=[f"{keys('1.0')};1;{PACK}.0;0;2.0;Z;0"],
        T_MCO09C=["10000123;7;NIR-A;8032009;10032009;0"],
        T_MCO09B=["010000123;0000000007;f20.0;;19M061"],
    )
    assert rows(lake, "SELECT claim_id, mg FROM dispensations") == [
        ("20190201-20190115-1-1-1-01C682674-1-1-1-1", 560)
    ]
    assert rows(lake, "SELECT stay_id, admitted, icd10 FROM stays JOIN diagnoses USING (stay_id)") == [
        ("MCO2009-010000123-7", date(2009, 3, 8), "F200")
    ]


def test_one_bad_value_rejects_only_its_row(load):
    lake = load(
        **sales(("NIR-A", "2015-02-28", 2), ("NIR-A", "2015-02-29", "30.0"), ("NIR-A", "2015-03-01", "abc"))
    )
    assert rows(lake, "SELECT line, reason FROM rejects ORDER BY line") == [
        (3, "EXE_SOI_DTD: not a date"),
        (4, "PHA_ACT_QSN: not a number"),
    ]
    assert rows(lake, "SELECT raw->>'PHA_ACT_QSN' FROM rejects WHERE line = 4") == [("abc",)]
    assert rows(lake, "SELECT mg FROM dispensations") == [(560,)]


def test_sentinel_dates_mean_alive_and_open(load):
    lake = load(IR_IMB_R=["NIR-A;1;F31;01/03/2014;1600-01-01;41;02/03/2014"])
    assert rows(lake, "SELECT sex, birth_date, death_date FROM persons") == [("F", date(1980, 5, 1), None)]
    assert rows(lake, "SELECT start_date, end_date FROM conditions") == [(date(2014, 3, 1), None)]


def test_a_condition_takes_its_latest_entry_and_only_long_term_ones_count(load):
    lake = load(
        IR_IMB_R=[
            "NIR-A;1;F31;01/03/2014;01/03/2016;41;01/06/2015",
            "NIR-A;1;F31;01/03/2014;01/03/2019;41;02/03/2014",
            "NIR-A;1;M54;01/03/2014;01/03/2019;13;02/03/2014",
        ]
    )
    assert rows(lake, "SELECT icd10, end_date FROM conditions") == [("F31", date(2016, 3, 1))]


def test_a_cancellation_months_later_is_kept_as_a_negative_line(load):
    load(**sales(("NIR-A", "05/01/2019", 2)))
    lake = load(
        **sales(("NIR-A", "05/01/2019", -2), ("NIR-A", "05/01/2019", 1), ("NIR-A", "09/10/2016", -1), first=2)
    )
    assert rows(lake, "SELECT sum(mg) FROM dispensations GROUP BY date ORDER BY date") == [(-280,), (280,)]
    assert rows(lake, "SELECT lone_cancellations FROM drug_quality") == [(1,)]


def test_two_ids_are_one_person_and_one_id_can_be_twins(load):
    register = [f"{nir};{rank};{who};1;1990;;;" for nir, rank, who in ("a1X", "b1X", "t1Y", "t2Z")]
    lake = load(
        IR_BEN_R=register,
        **sales(("a", "01/01/2019", 1), ("b", "01/02/2019", 1)),
        T_MCO19C=["1;1;t;01012019;02012019;0", "1;2;b;01012019;02012019;0"],
        T_MCO19B=["1;1;F20;;19M061", "1;2;F20;;19M061"],
    )
    assert rows(lake, "SELECT person_id, count(*) FROM dispensations GROUP BY 1") == [("X", 2)]
    assert rows(lake, "SELECT person_id, twin, month(birth_date) FROM persons ORDER BY 1") == [
        ("X", False, 7), ("Y", True, 7), ("Z", True, 7),
    ]  # fmt: skip
    assert rows(lake, "SELECT person_id FROM stays") == [("X",)]
    assert fates(lake, "T_MCO19C") == {"loaded": 1, "its id is shared by twins": 1}


def test_ids_that_turn_out_to_be_one_person_are_merged(load):
    lake = load(
        IR_BEN_R=["a;1;X;1;1990;1;;01/01/2019", "b;1;b1;1;1990;1;05/05/2020;01/01/2019"],
        **sales(("a", "01/01/2019", 1), ("b", "01/02/2019", 1)),
    )
    assert rows(lake, "SELECT count(DISTINCT person_id) FROM dispensations") == [(2,)]
    load(IR_BEN_R=["b;1;X;1;1991;1;;01/01/2021"])
    assert rows(lake, "SELECT DISTINCT person_id FROM dispensations") == [("X",)]
    assert rows(lake, "SELECT year(birth_date), death_date FROM persons") == [(1991, date(2020, 5, 5))]


def test_a_line_waits_for_its_claim_its_product_and_its_person(load):
    lake = load(ER_PHA_F=[f"{keys(1)};1;3400900000011;0;1;Z;0"])
    assert fates(lake, "ER_PHA_F") == {"awaiting its ER_PRS_F row": 1}
    load(ER_PRS_F=[f"{keys(1)};NIR-B;1;01/01/2019;0"])
    assert fates(lake, "ER_PHA_F") == {"awaiting its product in IR_PHA_R": 1}
    load(IR_PHA_R=["3400900000011;0;N05BA01;DIAZEPAM 5 MG CPR 40;5;MG;40"])
    assert fates(lake, "ER_PHA_F") == {"awaiting its person": 1}
    load(IR_BEN_R=["NIR-B;1;B;1;1970;1;;"])
    assert rows(lake, "SELECT person_id, atc, mg FROM dispensations") == [("B", "N05BA01", 200)]


def test_a_new_catalogue_or_an_override_doses_old_lines_again(load):
    load(**sales(("NIR-A", "01/01/2019", 1)))
    lake = load(IR_PHA_R=[OLANZAPINE.replace("28", "56")])
    assert rows(lake, "SELECT mg FROM dispensations") == [(560,)]
    load(dose_overrides=[f"{PACK},123.5"])
    assert rows(lake, "SELECT mg FROM dispensations") == [(123.5,)]


def test_split_packs_old_codes_and_undosable_packs(load):
    lake = load(
        IR_PHA_R=[
            OLANZAPINE,
            "3400900000011;0;N05AH03;OLANZAPINE;;;",
            "3400900000028;0;N05CM09;VALERIANE;;;",
        ],
        ER_PRS_F=[f"{keys(1)};NIR-A;1;01/01/2019;0"],
        ER_PHA_F=[
            f"{keys(1)};1;{PACK};0;1;D;7",
            f"{keys(1)};2;0;3541848;1;Z;0",
            f"{keys(1)};3;3400900000011;0;1;Z;0",
            f"{keys(1)};4;3400900000028;0;1;Z;0",
        ],
    )
    assert rows(lake, "SELECT mg, mg_imputed FROM dispensations ORDER BY claim_id") == [
        (70, False),
        (280, False),
        (280, True),
    ]
    assert rows(lake, "SELECT atc, lines, imputed_lines, undosed_lines FROM drug_quality ORDER BY 1") == [
        ("N05AH03", 3, 1, 0),
        ("N05CM09", 1, 0, 1),
    ]


def test_hospital_claims_are_filtered_before_validation_and_empty_flags_are_kept(load):
    claims = sales(*[("NIR-A", "01/01/2019", 1)] * 4)
    claims["ER_PRS_F"][0] = f"{keys(1)};NIR-A;1;no date;71"
    claims["ER_PRS_F"][1] = f"{keys(2)};NIR-A;1;01/01/2019;"
    lake = load(**claims, ER_ETE_F=[f"{keys(3)};1", f"{keys(4)};"])
    assert [
        claim.split("-")[6] for (claim,) in rows(lake, "SELECT claim_id FROM dispensations ORDER BY 1")
    ] == ["2", "4"]
    assert rows(lake, "SELECT * FROM rejects") == []


def test_acute_stays_filters_sessions_and_roles(load):
    lake = load(
        T_MCO15C=[f"{site};{n};{who};01032015;02032015;{code}" for site, n, who, code in (
            (1, 1, "NIR-A", 0), (1, 2, "NIR-A", 0), (1, 3, "NIR-A", 0), (1, 4, "NIR-A", 1),
            (1, 5, "x" * 17, 0), (750100018, 6, "NIR-A", 0),
        )],
        T_MCO15B=["1;1;Z511;C50;28Z07Z", "1;2;J18;;04M051", "1;3;J18;;90Z00Z", "1;4;J18;;04M051", "1;5;J18;;04M051", "750100018;6;J18;;04M051"],
        T_MCO15D=["1;2;J18", "1;2;K59.0", "1;3;R33"],
    )  # fmt: skip
    assert rows(lake, "SELECT kind, icd10, role FROM stays JOIN diagnoses USING (stay_id) ORDER BY ALL") == [
        ("day", "C50", "related"),
        ("day", "Z511", "primary"),
        ("inpatient", "J18", "primary"),
        ("inpatient", "K590", "associated"),
    ]


def test_a_table_year_delivered_again_replaces_it_whole(load):
    load(
        T_MCO18C=["1;1;NIR-A;01032018;02032018;0"],
        T_MCO18B=["1;1;J18;;04M051"],
        T_MCO19C=["1;1;NIR-A;01032019;02032019;0", "1;2;NIR-A;01042019;02042019;0"],
        T_MCO19B=["1;1;J18;;04M051", "1;2;J18;;04M051"],
    )
    lake = load(T_MCO19C=["1;2;NIR-A;01042019;09042019;0"])
    assert rows(lake, "SELECT discharged FROM stays ORDER BY 1") == [(date(2018, 3, 2),), (date(2019, 4, 9),)]


def test_a_late_part_joins_the_parts_beside_it(tmp_path):
    folder = deliver(
        tmp_path / "in",
        IR_BEN_R=[ANNA],
        T_MCO19C_1=["1;1;NIR-A;01032019;02032019;0"],
        T_MCO19B=["1;1;J18;;04M051", "1;2;J18;;04M051"],
    )
    iatro("ingest", folder, "--lake", tmp_path / "lake")
    iatro(
        "ingest", deliver(folder, T_MCO19C_2=["1;2;NIR-A;01042019;02042019;0"]), "--lake", tmp_path / "lake"
    )
    assert rows(tmp_path / "lake", "SELECT count(*) FROM stays") == [(2,)]


def test_a_psychiatric_stay_over_new_year_is_one_stay(load):
    lake = load(
        T_RIP18C=["1;5;NIR-A;20/11/2018;", "2;6;NIR-A;01/12/2018;"],
        T_RIP18RSA=["1;5;1;F20;01;", "2;6;1;F20;20;"],
    )
    assert rows(lake, "SELECT discharged FROM stays") == [(None,), (None,)]
    load(
        T_RIP19C=["1;9;NIR-A;20/11/2018;03/02/2019"],
        T_RIP19RSA=["1;9;1;F25;01;", "1;9;2;F31;01;E"],
        T_RIP19RSAD=["1;9;1;K590", "1;9;2;R33"],
    )
    assert rows(lake, "SELECT stay_id, discharged, ward, kind FROM stays ORDER BY 1") == [
        ("RIP2018-000000001-5", date(2019, 2, 3), "psychiatric", "inpatient"),
        ("RIP2018-000000002-6", date(2018, 12, 31), "psychiatric", "day"),
    ]
    assert rows(lake, "SELECT icd10 FROM diagnoses WHERE stay_id LIKE '%-5' ORDER BY 1") == [
        ("F20",),
        ("F25",),
        ("K590",),
    ]


def test_provisional_tables_are_not_read(tmp_path):
    folder = deliver(tmp_path / "in", IR_BEN_R=[ANNA], T_MCO19C=["1;1;NIR-A;01032019;02032019;0"])
    (folder / "T_MCO19C.csv").rename(folder / "T_MCO19_03C.csv")
    assert "T_MCO19_03C.csv" in iatro("ingest", folder, "--lake", tmp_path / "lake").err
    assert rows(tmp_path / "lake", "SELECT kind FROM deliveries") == [("IR_BEN_R",)]


def test_snds_and_plain_files_do_not_mix(load, tmp_path):
    outcome = attempt("ingest", deliver(tmp_path / "other", persons=["a,F,1980-01-01,"]), "--lake", load())
    assert outcome.code == 2
    assert "not both" in outcome.err


@pytest.mark.parametrize(
    ("source", "options"),
    [("scalpel-flattening", ()), ("hdh-synthetic-snds/tables", ("--max-reject-share", 1))],
)
def test_files_that_others_wrote_have_every_row_accounted_for(outside_data, tmp_path, source, options):
    iatro("ingest", outside_data / source, "--lake", tmp_path, *options)
    counted = rows(
        tmp_path, "SELECT file, sum(accounts.rows) FROM deliveries JOIN accounts USING (file_id) GROUP BY 1"
    )
    assert len(counted) >= 18
    for file, count in counted:
        with open(file) as text:  # noqa: PTH123
            assert count == sum(1 for line in text if line.strip()) - 1


def test_scalpels_patients_come_out_as_their_files_say(outside_data, tmp_path):
    iatro("ingest", outside_data / "scalpel-flattening", "--lake", tmp_path)
    assert rows(tmp_path, "SELECT sex, birth_date, death_date FROM persons ORDER BY person_id") == [
        ("F", date(1975, 1, 1), None),
        ("M", date(1959, 10, 1), date(2008, 1, 25)),
    ]
    assert rows(tmp_path, "SELECT kind, count(*) FROM stays GROUP BY 1 ORDER BY 1") == [
        ("aftercare", 2),
        ("inpatient", 2),
    ]
