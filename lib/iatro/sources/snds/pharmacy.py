"""Pharmacy lines joined to their claims and to the catalogue."""

import polars as pl

from iatro.sources.fates import AWAITING, IS_LOADED, Order, follow, mark, tally

_NO_CLAIM = f"{AWAITING}its ER_PRS_F row"
_NO_DOSE = f"{AWAITING}a dose for its product (dose_overrides)"
_AWAITING_PERSON = ["file_id", "filtered", "native_id", "rank"]


def join_pharmacy(
    order: Order, products: pl.DataFrame, claims: pl.DataFrame, lines: pl.DataFrame, facilities: pl.DataFrame
) -> dict[str, pl.DataFrame]:
    """`sales` and their `unlinked` claims, still under native ids: their fate is now their person's."""
    claims, old_claims = order.latest(claims, ["record"])
    lines, old_lines = order.latest(lines, ["record", "number"])
    facilities, old_facilities = order.latest(facilities, ["record"], order.place, ~IS_LOADED)
    billed = facilities.filter(~IS_LOADED)
    claims = mark(
        claims, pl.col("record").is_in(billed["record"].implode()), pl.lit(billed["filtered"].first())
    )
    claims = claims.with_row_index("claim")
    lines = follow(lines, claims.drop("expects_drug"), ["record"], _NO_CLAIM)
    facilities = follow(facilities, claims.select("record", "filtered"), ["record"], _NO_CLAIM)
    alone = ~pl.col("claim").is_in(lines["claim"].implode())
    claims = mark(claims, alone & pl.col("expects_drug"), f"{AWAITING}its ER_PHA_F lines")
    claims = mark(claims, alone, "not a pharmacy claim")
    lines = _dosed(lines, products)
    sales = lines.filter(IS_LOADED)
    settled = [
        old_claims,
        old_lines,
        old_facilities,
        facilities,
        claims.filter(~IS_LOADED),
        lines.filter(~IS_LOADED),
    ]
    return {
        "sales": sales.select(
            *_AWAITING_PERSON,
            "date",
            "atc",
            "mg",
            "supply_days",
            "mg_imputed",
            claim_id=pl.format("{}-{}", "record", "number"),
        ),
        "unlinked": claims.filter(IS_LOADED).select(*_AWAITING_PERSON, rows=pl.lit(1, pl.Int64)),
        "undosed": lines.filter(filtered=_NO_DOSE).group_by("atc").len("lines"),
        "fates": tally(settled),
    }


def _dosed(lines: pl.DataFrame, products: pl.DataFrame) -> pl.DataFrame:
    products = products.with_row_index("product")

    def found_by(code: str) -> pl.Expr:
        # An old code that several packs share tells nothing.
        unique = products.drop_nulls(code).unique(code, keep="none")
        return pl.col(code).replace_strict(
            unique[code], unique["product"], default=None, return_dtype=pl.UInt32
        )

    packs = products.select(
        "product",
        "atc",
        "mg_per_pack",
        "mg_per_unit",
        "supply_days",
        mg_imputed=pl.col("dosed_by") == "median",
    )
    mg = (
        pl.when(pl.col("units").is_null())
        .then(pl.col("packs") * pl.col("mg_per_pack"))
        .otherwise(pl.col("units") * pl.col("mg_per_unit"))
    )
    lines = lines.with_columns(product=pl.coalesce(found_by("cip13"), found_by("cip7")))
    lines = lines.join(packs, on="product", how="left").with_columns(mg=mg)
    lines = mark(lines, pl.col("cip13").is_null() & pl.col("cip7").is_null(), "no product code")
    lines = mark(lines, pl.col("product").is_null(), f"{AWAITING}its product in IR_PHA_R")
    lines = mark(lines, pl.col("atc").is_null(), f"{AWAITING}an ATC code for its product (dose_overrides)")
    return mark(lines, pl.col("mg").is_null(), _NO_DOSE)
