"""The lake as one finished run left it."""

import hashlib
import re
from pathlib import Path

import polars as pl

from iatro.errors import InputError
from iatro.files.places import cache_folder, on_s3, storage_options
from iatro.lake import delta
from iatro.lake.manifest import Manifest, Pin, Shelf
from iatro_schemas.catalogue import SOURCE_TABLES, STUDY_TABLES, TABLES


class Snapshot:
    def __init__(self, root: Path, manifest: Manifest, study: str | None = None) -> None:
        self.root = root
        self.manifest = manifest
        self.study = study

    @property
    def shelf(self) -> Shelf:
        return self.manifest.claims if self.study is None else self.manifest.studies[self.study]

    @property
    def home(self) -> Path:
        """The study's folder."""
        return self.root if self.study is None else study_folder(self.root, self.study)

    def pins(self) -> dict[str, Pin]:
        return self.manifest.claims.tables | self.shelf.tables

    def has(self, name: str) -> bool:
        return name in self.pins()

    def path(self, name: str) -> Path:
        if name in SOURCE_TABLES:
            return self.root / "sources" / name
        return (self.home if name in STUDY_TABLES else self.root) / "tables" / name

    def files(self, name: str) -> list[Path]:
        return delta.data_files(self.path(name), self.pins()[name].version) if self.has(name) else []

    def scan(self, name: str) -> pl.LazyFrame:
        if not self.has(name):
            raise InputError(f"{self.root}: no table {name}; it has {', '.join(sorted(self.pins()))}")
        return scan_files(name, self.files(name))

    def folder(self, kind: str) -> Path:
        return self.root / self.shelf.folders[kind]


def scan_files(name: str, files: list[Path]) -> pl.LazyFrame:
    if not files:
        return TABLES[name].empty().lazy()
    return pl.scan_parquet(
        list(map(str, files)),
        glob=False,
        hive_partitioning=False,
        storage_options=storage_options(files[0]),
        credential_provider=None,
    )


def working_folder(root: Path) -> Path:
    """For Spark's log and spill files, which may hold claims and need a local disk."""
    if not on_s3(root):
        return root
    lakes = cache_folder() / "lakes"
    lakes.mkdir(mode=0o700, parents=True, exist_ok=True)
    return lakes / hashlib.sha256(f"{root} {root.options()}".encode()).hexdigest()[:16]


def study_folder(root: Path, name: str) -> Path:
    """A name that could leave the folder, or that a file system might refuse, is spelt safely."""
    if not re.fullmatch(r"\w[\w .-]{0,60}", name) or name.endswith((".", " ")):
        stem = re.sub(r"[^A-Za-z0-9]+", "_", name)[:40]
        name = f"{stem}-{hashlib.sha256(name.encode()).hexdigest()[:10]}"
    return root / "studies" / name
