"""Freeing the space of runs that are no longer wanted, and of runs that never finished."""

import shutil
from collections.abc import Collection
from pathlib import Path

from iatro.lake import delta
from iatro.lake.manifest import Manifest, Pin, finished_runs, manifest_path, read_manifest
from iatro.lake.snapshot import Snapshot, study_folder


def pinned_paths(root: Path, manifest: Manifest) -> dict[Path, Pin]:
    snapshots = (Snapshot(root, manifest, study) for study in (None, *manifest.studies))
    return {each.path(name): pin for each in snapshots for name, pin in each.shelf.tables.items()}


def vacuum(root: Path, keep: Collection[int]) -> int:
    """Delete all that neither these runs nor the last one need. Returns the bytes freed.

    The caller holds the writer's lock.
    """
    runs = finished_runs(root)
    before = _size(root)
    kept = [read_manifest(root, run) for run in sorted({*keep, runs[-1]})]
    # Manifests go first, so that none names a file that is gone.
    for run in set(runs) - {manifest.run for manifest in kept}:
        manifest_path(root, run).unlink()
    for path, pin in pinned_paths(root, kept[-1]).items():
        delta.roll_back(path, pin.version)
    _delete_data_files(root, kept)
    _delete_folders(root, kept)
    shutil.rmtree(root / "scratch", ignore_errors=True)
    return max(before - _size(root), 0)


def complete_erasure(root: Path, manifest: Manifest) -> None:
    """Every writer calls this, so an erasure that was cut off is finished by the next one."""
    marker = root / "manifests" / f".erased-before-{manifest.erased_before}"
    if manifest.erased_before and not marker.exists():
        vacuum(root, [run for run in finished_runs(root) if run >= manifest.erased_before])
        shutil.rmtree(root / "logs", ignore_errors=True)
        marker.touch()


def _delete_data_files(root: Path, kept: list[Manifest]) -> None:
    versions = {(path, pin.version) for each in kept for path, pin in pinned_paths(root, each).items()}
    versions |= {
        (Snapshot(root, kept[-1], study).path(name), pin.version)
        for study, shelf in kept[-1].studies.items()
        for name, pin in shelf.reported_tables.items()
    }
    needed = {file for path, version in versions for file in delta.data_files(path, version)}
    tables = {path for path, _ in versions}
    for table in (*root.glob("sources/*"), *root.glob("tables/*"), *root.glob("studies/*/tables/*")):
        if table not in tables:
            _delete(table)
            continue
        for file in set(table.iterdir()) - needed - {table / "_delta_log"}:
            _delete(file)


def _delete_folders(root: Path, kept: list[Manifest]) -> None:
    shelves = [(name, shelf) for manifest in kept for name, shelf in manifest.studies.items()]
    needed = {study_folder(root, name) for name, _ in shelves}
    needed |= {(root / folder).parent for _, shelf in shelves for folder in shelf.folders.values()}
    needed |= {root / folder for _, shelf in shelves for folder in shelf.folders.values()}
    for pattern in ("studies/*", "studies/*/runs/*", "studies/*/runs/*/*"):
        for folder in set(root.glob(pattern)) - needed:
            _delete(folder)


def _delete(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink()


def _size(root: Path) -> int:
    return sum(path.stat().st_size for path in root.rglob("*") if path.is_file())
