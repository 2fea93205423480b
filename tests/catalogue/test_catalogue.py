"""The mg in a pack, read from catalogue rows. The expected values are what the packs' labels say."""

import polars as pl
import pytest
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st

from iatro.sources.snds.catalogue import dose_products
from iatro_schemas.claims import PRODUCTS

HEADERS = {
    "cip13": "PHA_CIP_C13",
    "cip7": "PHA_PRS_IDE",
    "atc": "PHA_ATC_C07",
    "substance": "PHA_ATC_L07",
    "name": "PHA_MED_NOM",
    "long_name": "PHA_PRD_LIB1",
    "strength": "PHA_DOS_PRA_DSES",
    "unit": "PHA_DOS_UNT_DSES",
    "pack": "PHA_UNT_NBR_DSES",
}
SECOND_FAMILY = ("atc_b", "strength_b", "unit_b", "pack_b")
OVERRIDES = {"cip13": pl.String, "atc": pl.String, "mg_per_pack": pl.Float64, "supply_days": pl.Int32}


def pack(name, strength=None, unit=None, content=None, atc="N05AH01", **others):
    return {"name": name, "strength": strength, "unit": unit, "pack": content, "atc": atc, **others}


def dosed(*packs, overrides=()):
    """The packs are numbered from 0."""
    rows = [{"cip13": f"{number:02}"} | each for number, each in enumerate(packs)]
    catalogue = pl.DataFrame(rows, dict.fromkeys((*HEADERS, *SECOND_FAMILY), pl.String))
    return dose_products(catalogue, pl.DataFrame(list(overrides), OVERRIDES, orient="row"))


LABELLED = [
    # The columns mislead.
    (pack("LOXAPAC 25MG/ML SOL BUV FL 30ML 1/30 ML", "25", "G/100 ML", "1/30 ML"), 750),
    (pack("LAROXYL 40 MG/ML BUV FL 20ML 1/20 ML", "4,528", "G/100 ML", "1/20 ML"), 800),
    (pack("CLOPIXOL 20 MG/ML SOL BUV FL 20ML 1/20 ML", "2,38", "G/100 ML", "1/20 ML"), 400),
    (pack("ABILIFY 1MG/ML SOL BUV FL 150ML 1/150 ML", "150", "MG", "1/150 ML"), 150),
    (pack("ABILIFY 150MG SOL BUV 1/150 ML", "150", "MG", "1/150 ML"), 150),
    (pack("RISPERDALCONSTA LP 25MG/2ML INJ 1", "25", "MG/2 ML", "1"), 25),
    (pack("RIVOTRIL 1MG/1ML SOL INJ 6/2 ML", "1", "MG/ML", "6/2 ML"), 6),
    (pack("RIVOTRIL 1MG/1ML SOL INJ 6", "1", "MG", "6"), 6),
    (pack("HALDOL DECANOAS 50MG/ML INJ 5/1 ML", "50", "MG/ML", "5/1 ML", strength_b="70,52"), 250),
    (pack("HALDOL DECANOAS 50MG/ML INJ", strength_b="70,52", unit_b="MG/ML", pack_b="5/1 ML"), 250),
    (pack("QUETIAPINE LP 50MG CPR 30", "50", "MG", "10"), 1500),
    (pack("QUETIAPINE LP 300MG CPR 30", "300", "MG", "60"), 9000),
    (pack("TREVICTA 525MG SUSP INJ SER 1", "525", "MG", "1"), 525),
    # Other spellings.
    (pack("ZOPICLONE 7,5MG CPR 14", "7,5", "MG", "14"), 105),
    (pack("NOZINAN 4 POUR CENT SOL BUV 1/30 ML", "4,44", "G/100 ML", "1/30 ML"), 1200),
    (pack("KEPPRA 1 000 MG CPR 60", "1", "G", "60"), 60_000),
    (pack("HALCION 125 µg CPR 7", "0,125", "MG", "7"), 0.875),
    (pack("TROBALT 50MG + 100MG CPR", "50/100", "MG/MG", "21+42"), 5250),
    (pack(None, strength_b="200", unit_b="MG/5ML", pack_b="1/150 ML"), 6000),
    (pack("TERCIAN 25MG CPR 30", strength_b="NON RENSEIGNE", pack_b="30"), 750),
]


def test_packs_hold_what_their_labels_say():
    found = dosed(*(each for each, _ in LABELLED))["mg_per_pack"]
    assert found.to_list() == pytest.approx([mg for _, mg in LABELLED])


def test_depots_get_their_interval_and_nothing_else_does():
    cases = [
        (pack("TREVICTA 525MG SUSP INJ SER 1", "525", "MG", "1", "N05AX13"), 90),
        (pack("XEPLION 150MG SUSP INJ SER 1", "150", "MG", "1", "N05AX13"), 28),
        (pack("RISPERDALCONSTA LP 25MG/2ML INJ 1", "25", "MG/2 ML", "1", "N05AX08"), 14),
        (pack("HALDOL DECANOAS 50MG/ML INJ 5/1 ML", "50", "MG/ML", "5/1 ML", "N05AD01"), 28),
        (pack("HALDOL 5MG/ML SOL INJ 5/1 ML", "5", "MG/ML", "5/1 ML", "N05AD01"), None),
        (pack("INVEGA 6MG CPR LP 28", "6", "MG", "28", "N05AX13"), None),
    ]
    assert dosed(*(each for each, _ in cases))["supply_days"].to_list() == [days for _, days in cases]


def test_a_substance_has_one_code_in_every_catalogue():
    cases = [
        (pack("DEPAKOTE 500MG CPR 90", atc="N05AX"), "N03AG01"),
        (pack("DEPAMIDE 300MG CPR 30", atc="N05AX"), "N03AG02"),
        (pack("PREVISCAN 20MG CPR 30", atc="B01AA"), "B01AA12"),
        (pack("LYRICA 75MG GELULE 56", atc="N02BF02"), "N03AX16"),
        (pack("TERCIAN 25MG CPR 30", atc=None, atc_b="N05AA06"), "N05AA06"),
        (pack("TERCIAN 25MG CPR 30", atc="N05AA", atc_b="N05AA06"), "N05AA06"),
    ]
    assert dosed(*(each for each, _ in cases))["atc"].to_list() == [atc for _, atc in cases]


def test_an_unreadable_pack_takes_its_substances_median_and_never_zero():
    readable = [pack("X", str(mg), "MG", "10") for mg in (1, 2, 9)]
    found = dosed(*readable, pack("X", "0", "MG", "10"), pack("Y", atc="N05AH02"))
    assert found.select("mg_per_pack", "dosed_by").rows()[3:] == [(20, "median"), (None, "none")]


def test_an_override_wins_and_may_add_a_pack():
    overrides = [("00", None, 600.0, None), ("99", "n05ax13", 700.0, 180)]
    found = dosed(pack("LOXAPAC 25MG CPR 30", "25", "MG", "30"), overrides=overrides)
    assert found.select("atc", "mg_per_pack", "supply_days", "dosed_by").rows() == [
        ("N05AH01", 600, None, "override"),
        ("N05AX13", 700, 180, "override"),
    ]
    assert found["mg_per_unit"][0] == 20


def test_a_pack_listed_twice_cannot_double_a_dose():
    with pytest.raises(pl.exceptions.ComputeError, match="1:1"):
        dosed(pack("X"), overrides=[("00", None, 1.0, None), ("00", None, 2.0, None)])


def test_an_empty_catalogue():
    assert dosed().equals(PRODUCTS.empty())


_WORDS = ["0", "1", "7,5", "1e999", "/", "+", " ", "MG", "G", "ML", "%", " CPR ", "INJ", "µ", ".", "-"]
_TEXT = st.none() | st.lists(st.sampled_from(_WORDS), max_size=8).map("".join)


@examples(max_examples=15)
@given(st.lists(st.builds(pack, _TEXT, _TEXT, _TEXT, _TEXT), min_size=20, max_size=20))
def test_any_text_gives_a_positive_dose_or_none(packs):
    mg = dosed(*packs)["mg_per_pack"]
    assert len(mg) == len(packs)
    assert ((mg > 0) & mg.is_finite()).all()


def test_the_real_catalogue_agrees_with_the_public_drug_database(outside_data):
    catalogue = pl.read_parquet(outside_data / "scalpel-extraction" / "IR_PHA_R.parquet").select(
        **{name: pl.col(header).cast(pl.String).replace("", None) for name, header in HEADERS.items()},
        **dict.fromkeys(SECOND_FAMILY, pl.lit(None, pl.String)),
    )
    key = pl.read_csv(outside_data / "bdpm" / "products.csv", infer_schema=False)
    key = key.cast({"mg_per_pack": pl.Float64})
    both = dose_products(catalogue, pl.DataFrame(schema=OVERRIDES)).join(key, on="cip13", suffix="_key")
    assert len(both) == 1412
    assert ((both["mg_per_pack"] / both["mg_per_pack_key"] - 1).abs() <= 0.02).sum() >= 1411
    assert (both["atc"] == both["atc_key"]).sum() == len(both)
    assert (both["supply_days"].is_not_null() == (both["is_depot"] == "1")).all()
