"""The lake as a run in progress sees it: the last finished run, and what this one has written since."""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from pathlib import Path

import polars as pl

from iatro.errors import LakeBusyError
from iatro.files.places import remove
from iatro.lake import delta
from iatro.lake.digest import Digest
from iatro.lake.engine import Engine, Result
from iatro.lake.in_process import InMemory
from iatro.lake.manifest import Manifest, Pin, StudyShelf
from iatro.lake.snapshot import Snapshot, scan_files
from iatro.lake.spread import BYTES_A_CELL, Frames, Spread, Task
from iatro.progress import say
from iatro_schemas.catalogue import STUDY_TABLES, TABLES

_ROWS_A_BATCH = 1_000_000


class Lake(Snapshot):
    def __init__(
        self, root: Path, manifest: Manifest, engine: Engine, check_lock: Callable[[], None]
    ) -> None:
        super().__init__(root, manifest)
        self.compute = engine.compute
        self.check_lock = check_lock
        self.pending_notes: list[str] = []
        self.readable: Collection[str] = TABLES

    @property
    def simulated(self) -> bool:
        return self.manifest.inputs.simulated

    def files(self, name: str) -> list[Path]:
        assert name in self.readable, f"a stage that reads {name} must say so, or it goes stale unnoticed"
        return super().files(name)

    def rows(self, name: str) -> pl.LazyFrame:
        """As `scan`, and empty for a table that has not been written."""
        return scan_files(name, self.files(name))

    def spread(self, *names: str, **columns: Sequence[str]) -> Spread:
        """Tables, or chosen columns of them, for the executors to read."""
        chosen = {name: TABLES[name].schema.names() for name in names} | dict(columns)
        tasks: list[Task] = [
            partial(_read_file, name, file, wanted)
            for name, wanted in chosen.items()
            for file in self.files(name)
        ]
        cells = sum(self.pins()[name].digest.rows * len(chosen[name]) for name in chosen if self.has(name))
        empty = {name: TABLES[name].empty().select(wanted) for name, wanted in chosen.items()}
        return Spread(tasks, empty, cells * BYTES_A_CELL)

    def write(self, name: str, source: Result | pl.DataFrame) -> None:
        """Replace a table. One whose content is unchanged keeps its version, and its readers stay current."""
        result = _as_result(name, source)
        digest = result.digest(name)
        if not (self.has(name) and self.pins()[name].digest == digest):
            self._save(name, result, "overwrite", digest)

    def append(self, name: str, source: Result | pl.DataFrame) -> None:
        result = _as_result(name, source)
        digest = result.digest(name)
        if not self.has(name):
            self._save(name, result, "overwrite", digest)
        elif digest.rows:
            self._save(name, result, "append", self.pins()[name].digest + digest)

    def _save(self, name: str, result: Result, mode: delta.Mode, digest: Digest) -> None:
        path, table = self.path(name), TABLES[name]
        self.check_lock()
        if mode == "append":
            delta.roll_back(path, self.pins()[name].version)
        before = delta.prepare(path, table)
        result.save(name, path, mode)
        version = delta.latest_version(path)
        if version > before + 1:
            raise LakeBusyError(f"{path}: something else wrote to this table during the run")
        shelf = self.shelf if name in STUDY_TABLES else self.manifest.claims
        shelf.tables[name] = Pin(version=version, digest=digest)

    def new_folder(self, kind: str) -> Path:
        folder = self.home / "runs" / f"{self.manifest.run:08d}" / kind
        self.check_lock()
        # A run that died under this number may have left one.
        remove(folder)
        folder.mkdir(parents=True)
        self.shelf.folders[kind] = folder.relative_to(self.root).as_posix()
        return folder

    def note(self, message: str) -> None:
        say(f"  {message}")
        self.pending_notes.append(message)

    def notes(self) -> list[str]:
        stages = self.manifest.claims.stages | self.shelf.stages
        return [note for built in stages.values() for note in built.notes]

    def previous(self, name: str) -> pl.LazyFrame | None:
        """A table as this study's last report saw it."""
        pin = self._study_shelf.reported_tables.get(name)
        return None if pin is None else scan_files(name, delta.data_files(self.path(name), pin.version))

    def deliveries_since_report(self) -> list[str]:
        since = self._study_shelf.reported_run
        return [each.name for each in self.manifest.inputs.in_force() if each.run > since]

    @property
    def _study_shelf(self) -> StudyShelf:
        return self.manifest.studies[str(self.study)]


def _as_result(name: str, source: Result | pl.DataFrame) -> Result:
    return InMemory({name: TABLES[name].conform(source)}) if isinstance(source, pl.DataFrame) else source


def _read_file(name: str, file: Path, columns: Sequence[str]) -> Iterator[Frames]:
    for batch in scan_files(name, [file]).select(columns).collect_batches(chunk_size=_ROWS_A_BATCH):
        yield {name: batch}
