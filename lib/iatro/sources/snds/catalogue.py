"""From the drug catalogue (IR_PHA_R) to each pack's substance, mg and supply."""

import polars as pl

from iatro.sources.snds.strengths import pack_contents
from iatro_schemas.claims import PRODUCTS

# Products that some French tables file under a class, or under the wrong one: name, ATC code, label.
_MISFILED = (
    ("DEPAKOTE|DIVALPROATE", "N03AG01", "VALPROIQUE ACIDE"),
    ("DEPAMIDE|VALPROMIDE", "N03AG02", "VALPROMIDE"),
    ("ALEPSAL", "N03AA02", "PHENOBARBITAL"),
    ("BUCCOLAM", "N05CD08", "MIDAZOLAM"),
    ("PREVISCAN|FLUINDIONE", "B01AA12", "FLUINDIONE"),
)
# WHO moved the gabapentinoids. One code for each keeps a person's treatment whole across catalogues.
_MOVED = {"N02BF01": "N03AX12", "N02BF02": "N03AX16"}

_DEPOT = (
    r"XEPLION|TREVICTA|BYANNLI|MAINTENA|ZYPADHERA|CONSTA|OKEDI|MODECATE|DECANOA|ENANTHATE|PALMIT|\bL ?4\b"
)
_LONG_ACTING = r"\bL\.? ?P\b|\bAP\b|RETARD|(?:LIBERATION|LIB|ACTION|ACT)\.? PROL"
# Days between injections (model-labelled): ATC code, the least mg in one injection, days. The first fit wins.
_INTERVALS = (
    ("N05AX13", 700, 180),
    ("N05AX13", 175, 90),
    ("N05AX13", 0, 28),
    ("N05AX12", 720, 56),
    ("N05AX12", 0, 28),
    ("N05AX08", 75, 28),
    ("N05AX08", 0, 14),
    ("N05AH03", 300, 28),
    ("N05AH03", 0, 14),
    ("N05AD01", 0, 28),
    ("N05AC04", 0, 28),
    ("N05AB02", 0, 21),
    ("N05AB03", 0, 14),
    ("N05AF01", 0, 14),
    ("N05AF05", 0, 14),
)
_CARBONATE_PER_GLUCONATE = 36.945 / 202.09  # molar masses for one lithium ion


def dose_products(catalogue: pl.DataFrame, overrides: pl.DataFrame) -> pl.DataFrame:
    """The `products` table. An override wins, and may name a pack that the catalogue lacks."""
    given = overrides.select(
        "cip13",
        given_atc=_atc("atc"),
        given_mg=pl.when(pl.col("mg_per_pack") > 0).then(pl.col("mg_per_pack").cast(pl.Float64)),
        given_days=pl.when(pl.col("supply_days") > 0).then(pl.col("supply_days").cast(pl.Int32)),
    )
    text = catalogue.cast(pl.String)
    products = (
        text.hstack(pack_contents(text))
        .join(given.cast({"cip13": pl.String}), on="cip13", how="full", coalesce=True, validate="1:1")
        .with_columns(label=_label())
        .pipe(_with_substance)
        .with_columns(mg_per_unit=pl.col("mg_per_unit") * _salt_factor())
        .with_columns(supply_days=pl.coalesce("given_days", _depot_interval()))
        .pipe(_with_mg)
    )
    return PRODUCTS.conform(products.with_columns(name=pl.coalesce("name", "long_name")).sort("cip13"))


def _label() -> pl.Expr:
    names = pl.concat_str("name", "long_name", separator=" ", ignore_nulls=True)
    return names.str.to_uppercase().str.replace_all("[ÉÈ]", "E")


def _atc(column: str) -> pl.Expr:
    code = pl.col(column).cast(pl.String).str.strip_chars().str.to_uppercase()
    return pl.when(code.str.contains(r"^[A-Z](\d\d[A-Z0-9]{0,4})?$")).then(code)


def _with_substance(products: pl.DataFrame) -> pl.DataFrame:
    a, b = _atc("atc"), _atc("atc_b")
    atc = pl.when(a.is_null() | (b.str.len_chars() > a.str.len_chars())).then(b).otherwise(a)
    substance: pl.Expr = pl.when(a.is_null() | (a == atc)).then("substance")
    for pattern, code, label in _MISFILED:
        named = pl.col("label").str.contains(pattern)
        atc = pl.when(named).then(pl.lit(code)).otherwise(atc)
        substance = pl.when(named).then(pl.lit(label)).otherwise(substance)
    final = pl.coalesce("given_atc", atc.replace(_MOVED))
    return products.with_columns(atc=final, substance=pl.when(final == atc.replace(_MOVED)).then(substance))


def _salt_factor() -> pl.Expr:
    """Lithium is counted as its carbonate; the gluconate weighs over five times as much."""
    gluconate = (pl.col("atc") == "N05AN01") & pl.col("label").str.contains("GLUCONATE|NEUROLITHIUM")
    return pl.when(gluconate).then(_CARBONATE_PER_GLUCONATE).otherwise(1.0)


def _depot_interval() -> pl.Expr:
    label = pl.col("label")
    long_acting = label.str.contains(_LONG_ACTING) | (pl.col("atc") == "N05AX13")
    is_depot = label.str.contains(_DEPOT) | (label.str.contains(r"\bINJ") & long_acting)
    injected = pl.coalesce("mg_per_unit", "given_mg", 0)
    days = pl.coalesce(
        pl.when((pl.col("atc") == atc) & (injected >= least_mg)).then(interval)
        for atc, least_mg, interval in _INTERVALS
    )
    return pl.when(is_depot).then(days)


def _with_mg(products: pl.DataFrame) -> pl.DataFrame:
    overridden = pl.col("given_mg").is_not_null()
    # Rounding drops the binary noise of 0.1 x 30, so that equal packs have equal mg.
    products = products.with_columns(
        mg_per_pack=pl.coalesce("given_mg", (pl.col("mg_per_unit") * pl.col("units")).round(6)),
        mg_per_unit=pl.when(overridden).then(pl.col("given_mg") / pl.col("units")).otherwise("mg_per_unit"),
    )
    mg = pl.col("mg_per_pack", "mg_per_unit")
    medians = pl.when(pl.col("atc").is_not_null()).then(mg.median().over("atc"))
    dosed_by = (
        pl.when(overridden)
        .then(pl.lit("override"))
        .when(pl.col("mg_per_pack").is_not_null())
        .then("dosed_by")
        .when(pl.col("atc").is_not_null() & pl.col("mg_per_pack").is_not_null().any().over("atc"))
        .then(pl.lit("median"))
        .otherwise(pl.lit("none"))
    )
    return products.with_columns(mg.fill_null(medians).round(6), dosed_by=dosed_by)
