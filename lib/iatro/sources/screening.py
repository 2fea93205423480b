"""New deliveries, parsed and screened: all that is decided before a row is stored."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from iatro.errors import InputError
from iatro.files.places import place, stamp
from iatro.files.spelling import USUAL, Spelling
from iatro.sources.deliveries import DeliveredFile, Delivery
from iatro.sources.discovery import layout_named
from iatro.sources.erasing import erase
from iatro.sources.fates import may_repeat
from iatro.sources.forgotten import Forgotten
from iatro.sources.parsing import parse_file
from iatro_schemas.catalogue import SOURCE_TABLES
from iatro_schemas.ledger import REJECTS

Frames = dict[str, pl.DataFrame]
ALWAYS_TOLERATED_REJECTS = 20
GROUP = "group"
_READ = pl.Schema({"file_id": pl.Int32, "rows": pl.Int64, "failure": pl.String})


@dataclass(frozen=True)
class Intake:
    spelling: Spelling = USUAL
    max_reject_share: float = 0.01


def nothing_parsed() -> Frames:
    """The tables that `parse` makes."""
    lines = {
        name: table.empty().with_columns(line=pl.lit(0, pl.Int64)) for name, table in SOURCE_TABLES.items()
    }
    grouped = {name: _grouped(name, frame) for name, frame in {**lines, "rejects": REJECTS.empty()}.items()}
    return grouped | {"read": _READ.to_frame()}


def parse(file: DeliveredFile, hashed_at: str, spelling: Spelling) -> Iterator[Frames]:
    """A failure is a row of `read`, so that it stops no other delivery."""
    path, layout, rows, failure = place(file.path), layout_named(file.kind), 0, None
    assert layout is not None
    try:
        for lines, rejects in parse_file(path, file.id, layout, spelling):
            rows += lines.height + rejects.height
            name = layout.table.name
            yield {name: _grouped(name, lines), "rejects": _grouped("rejects", rejects)}
        if not path.exists() or stamp(path) != hashed_at:
            raise InputError(f"{path}: it changed while it was read; is it still being copied?")
    except InputError as error:
        failure = str(error)
    yield {"read": pl.DataFrame([(file.id, rows, failure)], _READ, orient="row")}


def _grouped(name: str, lines: pl.DataFrame) -> pl.DataFrame:
    """Rows that may share a key, and all the rows of one claim or stay, get one group."""
    together = "line" if name == "rejects" else lines.columns[1]
    return lines.with_columns(pl.col(together).hash().alias(GROUP))


def screen(deliveries: Sequence[Delivery], forgotten: Forgotten, **tables: pl.DataFrame) -> Frames:
    """Reject the rows that disagree within a delivery, and drop those of people who were erased."""
    files = pl.DataFrame(
        [(file.id, file.path, each.number) for each in deliveries for file in each.files],
        {"file_id": pl.Int32, "file": pl.String, "delivery": pl.Int32},
        orient="row",
    )
    screened, rejects = {}, [tables.pop("rejects").drop(GROUP)]
    for name, lines in tables.items():
        clashing = _clashing(name, lines, files)
        rejects.append(REJECTS.conform(clashing))
        screened[name] = lines.join(clashing, on=["file_id", "line"], how="anti") if len(clashing) else lines
    screened = {name: lines.drop(GROUP, "line") for name, lines in screened.items()}
    kept = erase(forgotten, **screened, rejects=pl.concat(rejects))
    faults = kept["rejects"].group_by("file_id", "reason").agg(pl.min("line"), rows=pl.len())
    return kept | {"faults": faults}


def _clashing(name: str, lines: pl.DataFrame, files: pl.DataFrame) -> pl.DataFrame:
    table = SOURCE_TABLES[name]
    values = [column for column in table.schema if column not in ("file_id", "filtered")]
    key = list(table.key) or values
    # The group is the hash of the key's first column, and is quicker to hash again.
    rivals = lines.filter(may_repeat(lines, [GROUP, *key[1:]])) if table.key else lines.clear()
    rivals = rivals.filter(pl.col("filtered").is_null()).join(files, on="file_id")
    return rivals.filter(pl.struct(values).n_unique().over("delivery", *key) > 1).with_columns(
        reason=pl.lit("another row of the delivery has the same key and other values"),
        raw=pl.struct(values).struct.json_encode(),
    )


def failures_of(
    deliveries: Sequence[Delivery], read: pl.DataFrame, faults: pl.DataFrame, max_reject_share: float
) -> Mapping[str, str]:
    """Why each delivery that fails does so, by its folder."""
    failures = {}
    for delivery in deliveries:
        paths = {file.id: file.path for file in delivery.files}
        its_read, its_faults = (each.filter(pl.col("file_id").is_in(list(paths))) for each in (read, faults))
        unreadable = its_read.sort("file_id")["failure"].drop_nulls()
        if len(unreadable):
            failures[delivery.folder] = unreadable[0]
        elif excess := _too_many_rejects(paths, its_read, its_faults, max_reject_share):
            failures[delivery.folder] = excess
    return failures


def commonest_last(faults: pl.DataFrame) -> pl.DataFrame:
    """Each file's faults, with their first line and their number of rows."""
    totals = faults.group_by("file_id", "reason").agg(pl.min("line"), pl.sum("rows"))
    return totals.sort("rows", "file_id", "reason")


def _too_many_rejects(
    paths: Mapping[int, str], read: pl.DataFrame, faults: pl.DataFrame, share: float
) -> str | None:
    """Each file is held to the limit too, or a large sound one would hide a small one that is all wrong."""
    faults = commonest_last(faults)
    for ids in [*([file_id] for file_id in paths), list(paths)]:
        its_faults = faults.filter(pl.col("file_id").is_in(ids))
        rejected, rows = its_faults["rows"].sum(), read.filter(pl.col("file_id").is_in(ids))["rows"].sum()
        if rejected > ALWAYS_TOLERATED_REJECTS and rejected > share * float(rows):
            file_id, reason, line, _ = its_faults.row(-1)
            return (
                f"{paths[file_id]}: line {line}: {reason}; {rejected:,} of {rows:,} rows would be rejected, "
                f"above the limit of {share:.4g} (--max-reject-share)"
            )
    return None
