from functools import partial

import polars as pl

from iatro.lake.lake import Lake
from iatro.sources import quality
from iatro.sources.deliveries import files_of
from iatro.sources.fates import Order
from iatro.sources.ledger import accounts_table, notes_on
from iatro.sources.plain import claims as plain
from iatro.sources.planning import is_plain
from iatro.sources.snds import claims as snds
from iatro.sources.snds.hospital import years_with_stays, years_without_further_diagnoses
from iatro_schemas.sources import PLAIN_LINES, SNDS_LINES


def run(lake: Lake) -> None:
    """Build the claims tables from the source rows of every delivery in force."""
    register = lake.manifest.inputs
    order, files = Order.of(register), files_of(register.in_force())
    catalogue = (lake.rows(name).collect() for name in ("snds_products", "dose_overrides"))
    products, product_fates = snds.latest_products(order, *catalogue)
    if any(map(is_plain, files)):
        rows = lake.spread(*(table.name for table in PLAIN_LINES)).by(
            "record", partial(plain.settle_records, order)
        )
        settle_people = partial(plain.settle_people, order)
    else:
        rows = (
            lake.spread(*(table.name for table in SNDS_LINES))
            .by("record", partial(snds.settle_records, order, products))
            .by("native_id", partial(snds.settle_pseudonyms, order))
        )
        settle_people = partial(snds.settle_people, order, years_with_stays(files))
    with lake.compute(rows.by("person_id", partial(quality.with_counts, settle_people))) as result:
        for name in ("persons", "dispensations", "stays", "diagnoses", "conditions"):
            lake.write(name, result)
        lake.write("volumes", quality.volumes(result.collect("days")))
        lake.write("drug_quality", quality.drug_quality(*map(result.collect, ("sizes", "lone", "undosed"))))
        accounts = accounts_table(
            register, pl.concat([result.collect("fates"), product_fates]), lake.rows("rejects")
        )
    lake.write("products", products)
    lake.write("accounts", accounts)
    for note in notes_on(accounts):
        lake.note(note)
    if years := years_without_further_diagnoses(files):
        lake.note(f"No table of associated diagnoses (D or RSAD) has come for {', '.join(years)}.")
