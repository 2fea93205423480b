"""One writer at a time, who publishes once."""

import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from filecmp import cmp
from importlib.metadata import version
from pathlib import Path

import polars as pl
from filelock import FileLock, Timeout

from iatro.errors import InputError, LakeBusyError
from iatro.lake.engine import Engine
from iatro.lake.lake import Lake
from iatro.lake.manifest import Manifest, finished_runs, publish, read_manifest
from iatro.lake.snapshot import study_folder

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
def writing(root: Path, create: bool = False, always_spark: bool = False) -> Iterator[Lake]:
    """Nothing that is written through the lake is seen by readers until `finish`."""
    root = root.resolve()
    if create:
        _create(root)
    else:
        read_manifest(root)
    lock = FileLock(root / "writer.lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise LakeBusyError(
            f"{root}: another iatro is writing to this lake; try again when it ends"
        ) from None
    try:
        shutil.rmtree(root / "scratch", ignore_errors=True)
        manifest = read_manifest(root) if finished_runs(root) else Manifest()
        show_reports(root, manifest)
        manifest.run += 1
        yield Lake(root, manifest, Engine(root, always_spark))
    finally:
        lock.release()


def _create(root: Path) -> None:
    if (root / "manifests").is_dir():
        return
    if root.exists() and (not root.is_dir() or any(root.iterdir())):
        raise InputError(f"{root}: not a lake and not empty; give a new folder")
    root.mkdir(parents=True, exist_ok=True)
    root.chmod(root.stat().st_mode & ~0o007)
    (root / "manifests").mkdir(exist_ok=True)


def finish(lake: Lake, command: str, stages: Sequence[str]) -> None:
    """Record what made this run, and make it the one that readers see."""
    manifest = lake.manifest
    manifest.finished = datetime.now(UTC).isoformat(timespec="seconds")
    row = {
        "run": manifest.run,
        "finished": manifest.finished,
        "command": command,
        "study": lake.study,
        "stages": " ".join(stages),
        "deliveries": json.dumps([delivery.number for delivery in manifest.inputs.in_force()]),
        "tables": json.dumps({name: pin.version for name, pin in lake.pins().items() if name != "runs"}),
        "settings": json.dumps(manifest.studies[lake.study].settings) if lake.study else None,
        "packages": json.dumps({package: version(package) for package in _PACKAGES}),
    }
    lake.append("runs", pl.DataFrame([row]))
    publish(lake.root, manifest)
    show_reports(lake.root, manifest)


def show_reports(root: Path, manifest: Manifest) -> None:
    """Copy each study's published report to its fixed place. The page goes last, and marks the copy whole."""
    for name, shelf in manifest.studies.items():
        if "report" not in shelf.folders:
            continue
        source, home = root / shelf.folders["report"], study_folder(root, name)
        page = home / "report.html"
        if page.exists() and cmp(source / page.name, page, shallow=False):
            continue
        for files in filter(Path.is_dir, source.iterdir()):
            shutil.rmtree(home / files.name, ignore_errors=True)
            shutil.copytree(files, home / files.name)
        shutil.copyfile(source / page.name, home / ".report.html").replace(page)
