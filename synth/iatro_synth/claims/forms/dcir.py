"""The SNDS claims tables: ER_PRS_F, ER_PHA_F and ER_ETE_F."""

import polars as pl

from iatro_synth.claims.forms.delivery import Files
from iatro_synth.claims.products import products
from iatro_synth.claims.scenario import Scenario

# In the order of a claim_id.
CLAIM_KEYS = {
    "FLX_DIS_DTD": pl.col("processed").dt.month_end() + pl.duration(days=1),
    "FLX_TRT_DTD": pl.col("processed"),
    "FLX_EMT_TYP": pl.lit(1),
    "FLX_EMT_NUM": pl.col("fund"),
    "FLX_EMT_ORD": pl.col("block") + 1,
    "ORG_CLE_NUM": pl.lit(pl.Series([f"01C{fund:02}1000" for fund in range(100)])).gather(pl.col("fund")),
    "DCT_ORD_NUM": pl.col("claim"),
    "PRS_ORD_NUM": pl.lit(1),
    "REM_TYP_AFF": pl.lit(1),
}
_PHARMACY, _CONSULTATION = 3313, 1111
_FOR_INFORMATION = 71


def dcir_files(scenario: Scenario, lines: pl.DataFrame) -> Files:
    """Tables are cut by the year of processing, so a care year's last claims are in the next."""
    for (year,), rows in lines.group_by(pl.col("processed").dt.year(), maintain_order=True):
        rows = rows.with_columns(**CLAIM_KEYS)
        claims = rows.filter(line=1).with_columns(PRS_NAT_REF=pl.lit(_PHARMACY))
        consultations = claims.filter(_in_every(scenario.parameters.mess.doctor_visits)).with_columns(
            PRS_ORD_NUM=pl.lit(2), PRS_NAT_REF=pl.lit(_CONSULTATION)
        )
        in_hospital = claims.filter(junk="hospital_billing").with_columns(ETE_IND_TAA=pl.lit(1))
        in_clinic = consultations.filter(pl.col("claim") % 3 == 0).with_columns(ETE_IND_TAA=pl.lit(2))
        yield f"ER_PRS_F_{year}", _services(pl.concat([claims, consultations]))
        yield f"ER_PHA_F_{year}", _drugs(rows)
        yield f"ER_ETE_F_{year}", pl.concat([in_hospital, in_clinic]).select(*CLAIM_KEYS, "ETE_IND_TAA")


def _in_every(share: float) -> pl.Expr:
    """That share of the claims, evenly spread."""
    return (pl.col("claim") * share).floor() > ((pl.col("claim") - 1) * share).floor()


def _services(claims: pl.DataFrame) -> pl.DataFrame:
    return claims.select(
        *CLAIM_KEYS,
        "PRS_NAT_REF",
        BEN_NIR_PSA="pseudonym",
        BEN_RNG_GEM="rank",
        EXE_SOI_DTD="date",
        CPL_MAJ_TOP=0,
        DPN_QLF=pl.when(junk="for_information").then(_FOR_INFORMATION).otherwise(0),
        PRS_DPN_QLP=pl.when(junk="for_information_too").then(_FOR_INFORMATION + 1),
    )


def _drugs(lines: pl.DataFrame) -> pl.DataFrame:
    return lines.select(
        *CLAIM_KEYS,
        PHA_ORD_NUM="line",
        PHA_PRS_C13=products()["cip13"].gather(lines["product"]),
        PHA_PRS_IDE=products()["cip7"].gather(lines["product"]),
        PHA_ACT_QSN="packs",
        PHA_DEC_TOP=pl.lit("Z"),
        PHA_DEC_QSU=0,
    )
