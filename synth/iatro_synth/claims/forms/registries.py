"""The SNDS registries: people (IR_BEN_R), long-term conditions (IR_IMB_R) and drugs (IR_PHA_R)."""

from datetime import date

import polars as pl

from iatro_synth.claims.forms.delivery import Files
from iatro_synth.claims.products import products
from iatro_synth.claims.scenario import Scenario
from iatro_synth.claims.world import Paperwork

NO_DATE = date(1600, 1, 1)
_LISTED_CONDITION, _INVALIDITY = 41, 13
_ONE_FICTITIOUS_ID_IN = 500


def registry_files(scenario: Scenario, paperwork: Paperwork) -> Files:
    yield "IR_BEN_R", _people(scenario, paperwork.people)
    yield "IR_IMB_R", _conditions(paperwork.conditions)


def _people(scenario: Scenario, people: pl.DataFrame) -> pl.DataFrame:
    """One row an id. Only a person's latest id learns of their death."""
    people = people.with_columns(since=pl.lit(scenario.start), quality=pl.lit("00"))
    changed = pl.col("second_from").is_not_null()
    second = people.filter(changed).with_columns(pseudonym="second_pseudonym", since="second_from")
    first = people.with_columns(death_date=pl.when(~changed).then("death_date"))
    invented = pl.col("second_pseudonym").str.replace("SIMB", "SIMF")
    fictitious = first.filter(pl.col("person") % _ONE_FICTITIOUS_ID_IN == 1).with_columns(
        pseudonym=invented,
        person_id=pl.concat_str(invented, "rank"),
        lifelong_id=pl.lit(None, pl.String),
        quality=pl.lit("01"),
    )
    birth = pl.when("birth_known").then("birth_date").otherwise(NO_DATE)
    death = pl.col("death_date").fill_null(NO_DATE)
    return pl.concat([first, second, fictitious]).select(
        BEN_NIR_PSA="pseudonym",
        BEN_RNG_GEM="rank",
        BEN_NIR_ANO="lifelong_id",
        BEN_IDT_ANO="person_id",
        BEN_IDT_TOP=pl.col("lifelong_id").is_not_null().cast(pl.Int32),
        BEN_CDI_NIR="quality",
        BEN_SEX_COD=pl.when("sex_known").then(1 + pl.col("female")).otherwise(0),
        BEN_NAI_ANN=birth.dt.to_string("%Y"),
        BEN_NAI_MOI=birth.dt.to_string("%m"),
        BEN_DCD_DTE=death,
        BEN_DCD_AME=death.dt.to_string("%Y%m"),
        BEN_DTE_MAJ=pl.max_horizontal("since", pl.col("death_date") + pl.duration(days=1)),
    )


def _conditions(conditions: pl.DataFrame) -> pl.DataFrame:
    return conditions.select(
        BEN_NIR_PSA="pseudonym",
        BEN_RNG_GEM="rank",
        IMB_ALD_DTD="start_date",
        IMB_ALD_DTF=pl.col("end_date").fill_null(NO_DATE),
        IMB_ALD_NUM=pl.when("psychiatric").then(23).otherwise(0),
        IMB_ETM_NAT=pl.when("junk").then(_INVALIDITY).otherwise(_LISTED_CONDITION),
        MED_MTF_COD="icd10",
        MED_NCL_IDT=pl.lit("CIM10"),
        INS_DTE="recorded",
    )


def catalogue() -> pl.DataFrame:
    return products().select(
        PHA_CIP_C13="cip13",
        PHA_PRS_IDE="cip7",
        PHA_ATC_C03=pl.col("atc").str.head(3),
        PHA_ATC_C07="atc",
        PHA_ATC_L07="substance",
        PHA_MED_NOM="name",
        PHA_DOS_PRA_DSES="strength",
        PHA_DOS_UNT_DSES="unit",
        PHA_UNT_NBR_DSES="pack",
    )
