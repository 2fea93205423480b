"""Take back a delivery, or erase people."""

from collections.abc import Collection
from functools import partial
from pathlib import Path

import polars as pl
from pydantic import ValidationError

from iatro.errors import InputError
from iatro.files.places import place
from iatro.lake.lake import Lake
from iatro.lake.manifest import finished_runs
from iatro.lake.vacuum import vacuum
from iatro.lake.writer import finish, writing
from iatro.progress import say, timed
from iatro.settings.study import Study
from iatro.sources.deliveries import Delivery, Register
from iatro.sources.erasing import erase, with_aliases
from iatro.sources.ledger import deliveries_table
from iatro_jobs.building import build_claims, build_study
from iatro_jobs.ingest import count_erased
from iatro_schemas.catalogue import SOURCE_TABLES, TABLES

_DELIVERED = (*SOURCE_TABLES, "rejects")


def withdraw(root: Path, which: str, spark: bool | None = None) -> Delivery:
    with writing(root, spark=spark) as lake:
        delivery = _find(lake.manifest.inputs, which)
        files = lake.manifest.inputs.withdraw(delivery)
        theirs = pl.col("file_id").is_in(files)
        for name in _DELIVERED:
            if lake.rows(name).select(theirs.any()).collect().item():
                with lake.compute(lake.spread(name).keeping(~theirs)) as result:
                    lake.write(name, result)
        lake.write("deliveries", deliveries_table(lake.manifest.inputs))
        finish(lake, "withdraw", build_claims(lake))
    return delivery


def _find(register: Register, which: str) -> Delivery:
    in_force = register.in_force()
    found = [each for each in in_force if which == str(each.number)] or [
        each
        for each in in_force
        if which in (each.name, Path(each.folder).name) or str(place(which).resolve()) == each.folder
    ]
    if not found:
        raise InputError(f"{which}: no such delivery is in force; `iatro status` lists them")
    if len(found) > 1:
        raise InputError(f"{which}: give one number of {', '.join(str(each.number) for each in found)}")
    return found[0]


def forget(root: Path, ids: Collection[str], spark: bool | None = None) -> int:
    """Returns how many people of the lake were erased."""
    with writing(root, spark=spark) as lake:
        everyone = with_aliases(ids, lake.rows("snds_persons"))
        people = lake.scan("persons").select(pl.col("person_id").is_in(list(everyone)).sum()).collect().item()
        lake.manifest.inputs.forgotten.add(everyone)
        stages = erase_if_stored(lake, everyone)
        finish(lake, "forget", stages)
        # A run that never finished may have written them too.
        vacuum(lake, finished_runs(lake.root))
    return int(people)


def erase_if_stored(lake: Lake, ids: Collection[str]) -> list[str]:
    """Rewrite all that holds the forgotten. If nothing does, the earlier runs are kept."""
    if not ids:
        return []
    digests = {name: pin.digest for name, pin in lake.pins().items()}
    # Rows that name no person are erased with their claim or stay; all others can be judged alone.
    by_record = [name for name in _DELIVERED if "record" in TABLES[name].schema]
    erasing = partial(erase, lake.manifest.inputs.forgotten)
    with timed("Erasing"):
        for names, key in (
            (by_record, "record"),
            ([name for name in _DELIVERED if name not in by_record], "file_id"),
        ):
            with lake.compute(lake.spread(*names).by(key, erasing)) as result:
                count_erased(lake, result)
                for name in filter(lake.has, names):
                    lake.write(name, result)
    # A withdrawn delivery's rows live on in earlier runs, where they cannot be looked for cheaply.
    withdrawn = any(each.withdrawn for each in lake.manifest.inputs.deliveries)
    if not withdrawn and digests == {name: pin.digest for name, pin in lake.pins().items()}:
        return []
    lake.manifest.erased_before = lake.manifest.run
    stages = build_claims(lake) + [
        stage for name in list(lake.manifest.studies) for stage in _rebuild(lake, name)
    ]
    lake.study = None
    return stages


def _rebuild(lake: Lake, name: str) -> list[str]:
    shelf = lake.manifest.studies[name]
    # What changed since the last report would be the erased people's data.
    shelf.reported_tables = {}
    try:
        return build_study(lake, Study.model_validate(shelf.settings), list(shelf.stages))
    except (InputError, ValidationError) as error:
        say(f"The study {name!r} cannot be rebuilt, so it is removed: {error}")
        del lake.manifest.studies[name]
        lake.readable = TABLES
        return []
