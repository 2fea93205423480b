"""What a finished run publishes. Readers see the lake only through one of these."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from iatro.errors import InputError, LakeBusyError
from iatro.files.places import create_whole
from iatro.lake.digest import Digest
from iatro.sources.deliveries import Register

FORMAT_VERSION = 1


class Pin(BaseModel):
    version: int
    digest: Digest


class Built(BaseModel):
    """What a stage was last built from."""

    method: int
    settings: dict[str, str]
    inputs: dict[str, str]
    notes: list[str] = []


class Shelf(BaseModel):
    """The tables, stages and folders of the claims, or of one study."""

    tables: dict[str, Pin] = {}
    stages: dict[str, Built] = {}
    folders: dict[str, str] = {}


class StudyShelf(Shelf):
    settings: dict[str, Any] = {}
    """As the user last gave them."""
    reported_tables: dict[str, Pin] = {}
    reported_run: int = 0


class Manifest(BaseModel):
    format_version: int = FORMAT_VERSION
    run: int = 0
    finished: str = ""
    erased_before: int = 0
    """Earlier runs hold people who were erased, and must not be kept."""
    inputs: Register = Field(default_factory=Register)
    claims: Shelf = Field(default_factory=Shelf)
    studies: dict[str, StudyShelf] = {}


class _Format(BaseModel):
    format_version: int


def manifest_path(root: Path, run: int) -> Path:
    return root / "manifests" / f"{run:08d}.json"


def finished_runs(root: Path) -> list[int]:
    return sorted(int(path.stem) for path in root.glob("manifests/[0-9]*.json"))


def read_manifest(root: Path, run: int | None = None) -> Manifest:
    runs = finished_runs(root)
    if not runs:
        raise InputError(f"{root}: no finished run here; `iatro ingest` makes a lake")
    if run is not None and run not in runs:
        raise InputError(f"{root}: no run {run}; it keeps runs {', '.join(map(str, runs))}")
    text = manifest_path(root, runs[-1] if run is None else run).read_bytes()
    if (found := _Format.model_validate_json(text).format_version) > FORMAT_VERSION:
        raise InputError(f"{root}: format {found} is newer than this iatro reads ({FORMAT_VERSION}); upgrade")
    return Manifest.model_validate_json(text)


def publish(root: Path, manifest: Manifest) -> None:
    try:
        create_whole(manifest_path(root, manifest.run), manifest.model_dump_json().encode())
    except FileExistsError:
        raise LakeBusyError(f"{root}: another iatro finished run {manifest.run} first") from None
