"""The tables that say what was delivered, and what became of every row."""

import polars as pl

from iatro.sources.deliveries import Register, files_of
from iatro.sources.fates import AWAITING
from iatro_schemas.ledger import ACCOUNTS, DELIVERIES

_WORTH_A_NOTE = 0.05


def deliveries_table(register: Register) -> pl.DataFrame:
    rows = [
        (
            file.id,
            each.number,
            each.folder,
            file.path,
            file.kind,
            file.sha256,
            file.rows,
            each.run,
            each.withdrawn,
        )
        for each in register.deliveries
        for file in each.files
    ]
    return pl.DataFrame(rows, DELIVERIES.schema, orient="row").sort("file_id")


def accounts_table(register: Register, fates: pl.DataFrame, rejects: pl.LazyFrame) -> pl.DataFrame:
    files = pl.DataFrame(
        [(file.id, file.kind, file.rows, file.erased) for file in files_of(register.in_force())],
        {"file_id": pl.Int32, "kind": pl.String, "read": pl.Int64, "erased": pl.Int64},
        orient="row",
    )
    reason = pl.col("filtered")
    state = (
        pl.when(reason.is_null())
        .then(pl.lit("loaded"))
        .when(reason.str.starts_with(AWAITING))
        .then(pl.lit("pending"))
        .otherwise(pl.lit("filtered"))
    )
    parts = [
        fates.select("file_id", "rows", reason=reason, state=state),
        rejects.group_by("file_id", "reason").len("rows").with_columns(state=pl.lit("rejected")).collect(),
        files.select("file_id", rows="erased", reason=pl.lit("erased on request"), state=pl.lit("filtered")),
    ]
    accounts = pl.concat(parts, how="diagonal_relaxed").group_by(ACCOUNTS.key).agg(pl.sum("rows"))
    accounts = accounts.join(files, on="file_id", how="left")
    if accounts.select((pl.sum("rows").over("file_id").ne_missing(pl.col("read"))).any()).item():
        raise AssertionError("a file's rows do not add up")
    return ACCOUNTS.conform(accounts.filter(pl.col("rows") > 0).sort(ACCOUNTS.key))


def notes_on(accounts: pl.DataFrame) -> list[str]:
    """Many pending rows mean that a file is missing, or that its ids are spelt otherwise."""
    shares = accounts.with_columns(total=pl.sum("rows").over("kind")).filter(state="pending")
    shares = (
        shares.group_by("kind", "reason").agg(share=pl.sum("rows") / pl.first("total")).sort("kind", "reason")
    )
    return [
        f"Over {_WORTH_A_NOTE:.0%} of the rows of {kind} are not used yet, each {reason}."
        for kind, reason, _ in shares.filter(pl.col("share") > _WORTH_A_NOTE).iter_rows()
    ]
