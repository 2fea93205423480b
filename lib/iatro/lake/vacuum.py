"""Freeing the space of runs that are no longer wanted, and of runs that never finished."""

import shutil
from collections.abc import Collection, Iterator
from pathlib import Path

from iatro.files.places import remove, size_under
from iatro.lake import delta
from iatro.lake.lake import Lake
from iatro.lake.manifest import Manifest, Pin, finished_runs, manifest_path, read_manifest
from iatro.lake.snapshot import Snapshot, study_folder, working_folder


def pinned_paths(root: Path, manifest: Manifest) -> dict[Path, Pin]:
    snapshots = (Snapshot(root, manifest, study) for study in (None, *manifest.studies))
    return {each.path(name): pin for each in snapshots for name, pin in each.shelf.tables.items()}


def vacuum(lake: Lake, keep: Collection[int]) -> int:
    """Delete all that neither these runs nor the last one need. Returns the bytes freed."""
    root = lake.root
    runs = finished_runs(root)
    before = size_under(root)
    kept = [read_manifest(root, run) for run in sorted({*keep, runs[-1]})]
    lake.check_lock()
    # Manifests go first, so that none names a file that is gone.
    for run in set(runs) - {manifest.run for manifest in kept}:
        manifest_path(root, run).unlink()
    for path, pin in pinned_paths(root, kept[-1]).items():
        delta.roll_back(path, pin.version)
    for path in [*_unneeded_data(root, kept), *_unneeded_folders(root, kept)]:
        lake.check_lock()
        remove(path)
    shutil.rmtree(working_folder(root) / "scratch", ignore_errors=True)
    return max(before - size_under(root), 0)


def complete_erasure(lake: Lake) -> None:
    """Every writer calls this, so an erasure that was cut off is finished by the next one."""
    root, manifest = lake.root, lake.manifest
    marker = root / "manifests" / f".erased-before-{manifest.erased_before}"
    if manifest.erased_before and not marker.exists():
        vacuum(lake, [run for run in finished_runs(root) if run >= manifest.erased_before])
        shutil.rmtree(working_folder(root) / "logs", ignore_errors=True)
        marker.write_bytes(b"")


def _unneeded_data(root: Path, kept: list[Manifest]) -> Iterator[Path]:
    versions = {(path, pin.version) for each in kept for path, pin in pinned_paths(root, each).items()}
    versions |= {
        (Snapshot(root, kept[-1], study).path(name), pin.version)
        for study, shelf in kept[-1].studies.items()
        for name, pin in shelf.reported_tables.items()
    }
    needed = {file for path, version in versions for file in delta.data_files(path, version)}
    tables = {path for path, _ in versions}
    for table in (*root.glob("sources/*"), *root.glob("tables/*"), *root.glob("studies/*/tables/*")):
        yield from set(table.iterdir()) - needed - {table / "_delta_log"} if table in tables else [table]


def _unneeded_folders(root: Path, kept: list[Manifest]) -> Iterator[Path]:
    shelves = [(name, shelf) for manifest in kept for name, shelf in manifest.studies.items()]
    needed = {study_folder(root, name) for name, _ in shelves}
    needed |= {(root / folder).parent for _, shelf in shelves for folder in shelf.folders.values()}
    needed |= {root / folder for _, shelf in shelves for folder in shelf.folders.values()}
    for pattern in ("studies/*", "studies/*/runs/*", "studies/*/runs/*/*"):
        yield from set(root.glob(pattern)) - needed
