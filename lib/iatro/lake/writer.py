"""One writer at a time, who publishes once."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

import polars as pl

from iatro.errors import InputError
from iatro.files.places import on_s3, remove
from iatro.lake import delta
from iatro.lake.engine import Engine
from iatro.lake.lake import Lake
from iatro.lake.lock import locked
from iatro.lake.manifest import Manifest, finished_runs, publish, read_manifest
from iatro.lake.snapshot import study_folder, working_folder
from iatro.lake.vacuum import complete_erasure, pinned_paths

_PACKAGES = (
    "iatro",
    "pyspark",
    "delta-spark",
    "deltalake",
    "polars",
    "numpy",
    "scipy",
    "torch",
    "xgboost",
    "scikit-learn",
)


@contextmanager
def writing(root: Path, create: bool = False, spark: bool | None = None) -> Iterator[Lake]:
    """Nothing that is written through the lake is seen by readers until `finish`."""
    root = root.resolve()
    if create:
        _create(root)
    else:
        read_manifest(root)
    with locked(root) as check_lock:
        manifest = read_manifest(root) if finished_runs(root) else Manifest()
        lake = Lake(root, manifest, Engine(working_folder(root), spark, on_s3(root)), check_lock)
        complete_erasure(lake)
        show_reports(root, manifest)
        manifest.run += 1
        yield lake


def _create(root: Path) -> None:
    if (root / "manifests").is_dir():
        return
    # Asked again after the listing, since a second run may be making the lake at this moment.
    if root.exists() and (not root.is_dir() or any(root.iterdir())) and not (root / "manifests").is_dir():
        raise InputError(f"{root}: not a lake and not empty; give a new folder")
    if on_s3(root):
        if set(str(root)) & set("#?%\\"):
            raise InputError(f"{root}: Delta cannot take #, ?, % or \\ in a lake's address")
        # A folder exists only while something lies in it.
        (root / "manifests" / ".keep").write_bytes(b"")
        return
    root.mkdir(parents=True, exist_ok=True)
    root.chmod(root.stat().st_mode & ~0o007)
    (root / "manifests").mkdir(exist_ok=True)


def finish(lake: Lake, command: str, stages: Sequence[str], settings: str | None = None) -> None:
    """Record what made this run, and make it the one that readers see."""
    manifest = lake.manifest
    lake.check_lock()
    for path, pin in pinned_paths(lake.root, manifest).items():
        pin.version = delta.roll_back(path, pin.version)
    manifest.finished = datetime.now(UTC).isoformat(timespec="seconds")
    row = {
        "run": manifest.run,
        "finished": manifest.finished,
        "command": command,
        "study": lake.study,
        "stages": " ".join(stages),
        "deliveries": json.dumps([delivery.number for delivery in manifest.inputs.in_force()]),
        "tables": json.dumps({name: pin.version for name, pin in lake.pins().items() if name != "runs"}),
        "settings": settings,
        "packages": json.dumps({package: version(package) for package in _PACKAGES}),
    }
    lake.append("runs", pl.DataFrame([row]))
    lake.check_lock()
    publish(lake.root, manifest)
    complete_erasure(lake)
    show_reports(lake.root, manifest)


def show_reports(root: Path, manifest: Manifest) -> None:
    """Copy each study's published report to its fixed place. The page goes last, and marks the copy whole."""
    for name, shelf in manifest.studies.items():
        if "report" not in shelf.folders:
            continue
        source, home = root / shelf.folders["report"], study_folder(root, name)
        page, draft = home / "report.html", home / ".report.html"
        content = (source / page.name).read_bytes()
        if page.is_file() and page.read_bytes() == content:
            continue
        remove(home / "report_files")
        (home / "report_files").mkdir()
        for file in source.glob("report_files/*"):
            (home / "report_files" / file.name).write_bytes(file.read_bytes())
        draft.write_bytes(content)
        draft.replace(page)
