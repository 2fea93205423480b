"""Writing a scenario's extract, in parts that can be written in any order on any machine."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from iatro_synth.claims.forms.dcir import dcir_files
from iatro_synth.claims.forms.delivery import Delivery, Files, delivered
from iatro_synth.claims.forms.plain import plain_files
from iatro_synth.claims.forms.pmsi import pmsi_files
from iatro_synth.claims.forms.registries import catalogue, registry_files
from iatro_synth.claims.forms.saving import Layout
from iatro_synth.claims.scenario import BLOCK_PERSONS, Scenario
from iatro_synth.claims.world import Paperwork, paperwork

# Its presence makes a lake label its results simulated, whatever the study file says.
MARKER = "SIMULATED"
COUNTS = pl.Schema({"file": pl.String(), "rows": pl.Int64()})
_PART_PERSON_YEARS = 160_000


@dataclass(frozen=True)
class Extract:
    scenario: Scenario
    layout: Layout
    deliveries: list[Delivery]
    folder: Path

    def parts(self) -> list[range]:
        """Runs of blocks: few, to keep the files few, but each small enough for one worker's memory."""
        blocks = self.scenario.blocks
        size = max(1, _PART_PERSON_YEARS // (BLOCK_PERSONS * self.scenario.years))
        return [blocks[first : first + size] for first in blocks[::size]]

    def prepare(self) -> None:
        """The folders, and what belongs to no part."""
        for delivery in self.deliveries:
            (self.folder / delivery.folder).mkdir(parents=True, exist_ok=True)
            (self.folder / delivery.folder / MARKER).touch()
        if self.layout.format == "snds":
            self.layout.save(catalogue(), self.folder / self.deliveries[0].folder, "IR_PHA_R")

    def write_part(self, blocks: range) -> Iterator[dict[str, pl.DataFrame]]:
        """Write these blocks' files in every delivery, and yield how many rows each has."""
        yield {"counts": self.save(paperwork(self.scenario, blocks), blocks)}

    def save(self, whole: Paperwork, blocks: range) -> pl.DataFrame:
        counts = []
        for delivery in self.deliveries:
            for name, table in self._files(delivered(self.scenario, whole, delivery)):
                # A hospital year is delivered whole, its empty tables too.
                if table.height or name.startswith("T_"):
                    self.layout.save(table, self.folder / delivery.folder, f"{name}_part{blocks[0]:03}")
                    counts.append((name, table.height))
        return pl.DataFrame(counts, schema=COUNTS, orient="row")

    def _files(self, rows: Paperwork) -> Files:
        if self.layout.format == "plain":
            yield from plain_files(rows)
        else:
            yield from registry_files(self.scenario, rows)
            yield from dcir_files(self.scenario, rows.lines)
            yield from pmsi_files(rows)
