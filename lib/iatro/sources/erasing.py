"""Taking the rows of erased people out of the source tables."""

from collections.abc import Iterable
from pathlib import Path

import polars as pl

from iatro.errors import InputError
from iatro.files.tables import read_table
from iatro.sources.forgotten import Forgotten

_IDS = ("native_id", "person_id")
# Rows that name no person belong to the one in their claim or stay.
_OWNERS = {
    "snds_drug_lines": "snds_claims",
    "snds_facilities": "snds_claims",
    "snds_stay_details": "snds_stays",
    "plain_diagnoses": "plain_stays",
}


def erase(forgotten: Forgotten, **tables: pl.DataFrame) -> dict[str, pl.DataFrame]:
    """The tables without them, `erased` with the rows lost by each file, and `aliases` with their other ids.

    The rows of one claim or stay must be given together.
    """
    theirs = {name: _naming(forgotten, frame) for name, frame in tables.items()}
    for name, owner in _OWNERS.items():
        if name in tables:
            theirs[name] = tables[name]["record"].is_in(
                tables[owner]["record"].filter(theirs[owner]).implode()
            )
    theirs = {name: mask.fill_null(False) for name, mask in theirs.items()}
    gone = {name: frame.filter(theirs[name]) for name, frame in tables.items()}
    files = pl.concat([frame.select("file_id") for frame in gone.values()])
    aliases = [gone["snds_persons"][column] for column in _IDS] if "snds_persons" in gone else []
    return {name: frame.filter(~theirs[name]) for name, frame in tables.items()} | {
        "erased": files.group_by("file_id").len("rows"),
        "aliases": pl.concat([pl.Series(dtype=pl.String), *aliases]).drop_nulls().unique().to_frame("id"),
    }


def _naming(forgotten: Forgotten, frame: pl.DataFrame) -> pl.Series:
    named = pl.repeat(False, frame.height, eager=True)
    if not forgotten.digests:
        return named
    for column in (frame[name] for name in _IDS if name in frame):
        named |= column.is_in(forgotten.among(column))
    if "raw" in frame:
        fields = frame["raw"].str.extract_all(r'[^",;|\t]+').list.eval(pl.element().str.strip_chars())
        named |= fields.list.eval(pl.element().is_in(forgotten.among(fields.explode()))).list.any()
    return named


def with_aliases(ids: Iterable[str], register: pl.LazyFrame) -> set[str]:
    """The ids, and all that the register of beneficiaries ties to them. Twins share one, so both go."""
    found: set[str] = set()
    new = set(ids)
    while new:
        found |= new
        rows = register.select(_IDS).filter(pl.any_horizontal(pl.all().is_in(list(new)))).collect()
        new = {value for column in rows for value in column.drop_nulls()} - found
    return found


def read_ids(path: Path) -> set[str]:
    """A bare list, one id a line, or any table with a `person_id` column."""
    try:
        ids = set(read_table(path, ["person_id"])["person_id"])
    except InputError:
        lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines() if path.is_file() else []
        ids = {line.strip(' \t",;') for line in lines} - {""}
        if not ids or any(set(line) & set(",;\t\0\ufffd") for line in ids):
            raise
    return ids
