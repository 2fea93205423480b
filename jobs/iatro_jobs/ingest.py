"""Load the files that are new into the source tables."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import polars as pl

from iatro.errors import InputError
from iatro.files.places import place, stamp
from iatro.files.tables import rows_guessed
from iatro.lake.engine import Result
from iatro.lake.lake import Lake
from iatro.lake.spread import BYTES_A_CELL, Spread
from iatro.progress import say, timed
from iatro.sources.deliveries import DeliveredFile, Delivery, files_of
from iatro.sources.discovery import Folder, find_folders, layout_named
from iatro.sources.ledger import deliveries_table
from iatro.sources.planning import DIGESTS, digest_file, plan_deliveries
from iatro.sources.screening import GROUP, Intake, commonest_last, failures_of, nothing_parsed, parse, screen
from iatro_schemas.catalogue import SOURCE_TABLES

_HASHING_IS_FASTER_BY = 16
_NAMES_SHOWN = 5


@dataclass
class Ingested:
    deliveries: list[Delivery] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)
    """By folder."""
    revealed: list[str] = field(default_factory=list)
    """Ids newly seen to be those of people who were erased."""


def ingest(lake: Lake, paths: Sequence[Path], intake: Intake) -> Ingested:
    """A delivery is stored whole or not at all, and one that fails blocks no other."""
    folders, unread = find_folders(paths, lake.root)
    _mention(unread, "not a table that iatro reads")
    register, done = lake.manifest.inputs, Ingested()
    if not folders and not register.deliveries:
        raise InputError(f"{paths[0]}: no claims files, such as ER_PRS_F.csv or dispensations.csv")
    _refresh_digests(lake, folders)
    while True:
        # What a failed folder held is not known after all, so the rest are planned again without it.
        sound = [folder for folder in folders if str(folder.path) not in done.failures]
        plan = plan_deliveries(sound, register.digests, register, lake.manifest.run)
        done.failures |= plan.failures
        if not plan.deliveries or _load(lake, plan.deliveries, intake, done):
            _mention(plan.withdrawn, "withdrawn; a copy in a new folder would be loaded")
            return done


def _refresh_digests(lake: Lake, folders: Sequence[Folder]) -> None:
    digests = lake.manifest.inputs.digests
    paths = (path for folder in folders for path in folder.kinds)
    changed = [path for path in paths if digests.get(str(path), ("", ""))[0] != stamp(path)]
    size = sum(path.stat().st_size for path in changed) // _HASHING_IS_FASTER_BY
    for path in changed:
        digests.pop(str(path), None)
    hashing = Spread([partial(digest_file, path) for path in changed], {"digests": DIGESTS.to_frame()}, size)
    with lake.compute(hashing) as result:
        digests.update({path: (at, sha256) for path, at, sha256 in result.collect("digests").iter_rows()})


def _load(lake: Lake, deliveries: list[Delivery], intake: Intake, done: Ingested) -> bool:
    """False if something was learnt that calls for another attempt."""
    register, files = lake.manifest.inputs, files_of(deliveries)
    sizes = {file.id: _parsed_size(file) for file in files}
    largest_first = sorted(files, key=lambda file: -sizes[file.id])
    tasks = [partial(parse, file, register.digests[file.path][0], intake.spelling) for file in largest_first]
    parsed = Spread(tasks, nothing_parsed(), sum(sizes.values()))
    screened = parsed.by(GROUP, partial(screen, deliveries, register.forgotten))
    with timed(f"Reading {len(files)} new files"), lake.compute(screened) as result:
        read = result.collect("read")
        failures = failures_of(deliveries, read, result.collect("faults"), intake.max_reject_share)
        aliases = result.collect("aliases")["id"]
        revealed = set(aliases) - set(register.forgotten.among(aliases))
        done.failures |= failures
        if not failures:
            register.forgotten.add(revealed)
            done.revealed += revealed
        if failures or revealed:
            return False
        _store(lake, deliveries, result, dict(read.select("file_id", "rows").iter_rows()))
    done.deliveries = deliveries
    return True


def _store(lake: Lake, deliveries: list[Delivery], result: Result, rows: dict[int, int]) -> None:
    for name in SOURCE_TABLES:
        if result.digest(name).rows:
            lake.append(name, result)
    lake.append("rejects", result)
    for delivery in deliveries:
        lake.manifest.inputs.add(delivery)
        for file in delivery.files:
            file.rows = rows[file.id]
        total = sum(file.rows for file in delivery.files)
        say(f"  Delivery {delivery.number}, {delivery.name}: {total:,} rows")
    _mention_rejects(deliveries, result.collect("faults"))
    count_erased(lake, result)
    lake.write("deliveries", deliveries_table(lake.manifest.inputs))


def _mention_rejects(deliveries: list[Delivery], faults: pl.DataFrame) -> None:
    if len(faults):
        file_id, reason, line, _ = commonest_last(faults).row(-1)
        path = next(file.path for file in files_of(deliveries) if file.id == file_id)
        say(f"  Rejected rows: {faults['rows'].sum():,}, all in the table `rejects`.")
        say(f"  The commonest fault: {path}: line {line}: {reason}")


def count_erased(lake: Lake, result: Result) -> None:
    erased = dict(result.collect("erased").group_by("file_id").agg(pl.sum("rows")).iter_rows())
    for file in files_of(lake.manifest.inputs.in_force()):
        file.erased += erased.get(file.id, 0)


def _parsed_size(file: DeliveredFile) -> int:
    layout = layout_named(file.kind)
    assert layout is not None
    return rows_guessed(place(file.path)) * len(layout.table.columns) * BYTES_A_CELL


def _mention(paths: Sequence[Path], why: str) -> None:
    if paths:
        more = f" and {len(paths) - _NAMES_SHOWN} more" if len(paths) > _NAMES_SHOWN else ""
        say(f"Skipped ({why}): {', '.join(path.name for path in paths[:_NAMES_SHOWN])}{more}")
