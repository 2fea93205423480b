"""Finding the delivered files under the paths that the user gave."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from iatro.errors import InputError
from iatro.files.tables import SUFFIXES
from iatro.sources.layout import Layout
from iatro.sources.plain.layouts import plain_layout
from iatro.sources.snds.dcir_layouts import dcir_layout
from iatro.sources.snds.pmsi_layouts import pmsi_layout

SIMULATED = "SIMULATED"


@dataclass
class Folder:
    root: Path
    path: Path
    kinds: dict[Path, str] = field(default_factory=dict)

    @property
    def simulated(self) -> bool:
        return (self.path / SIMULATED).exists()


@cache
def layout_named(name: str) -> Layout | None:
    return plain_layout(name) or dcir_layout(name) or pmsi_layout(name)


def find_folders(paths: Sequence[Path], lake: Path) -> tuple[list[Folder], list[Path]]:
    """The folders that hold claims files, in name order, and the files that are none."""
    folders: dict[Path, Folder] = {}
    unread = []
    for given in (path.resolve() for path in paths):
        root = given if given.is_dir() else given.parent
        for path in _files(given, lake):
            named = _named_by(path, root)
            if layout := layout_named(named.name) if path.suffix.lower() in SUFFIXES else None:
                home = named.parent
                folders.setdefault(home, Folder(min(root, home), home)).kinds[path] = layout.name
            elif path.name != SIMULATED:
                unread.append(path)
    return [folders[path] for path in sorted(folders)], unread


def _files(path: Path, lake: Path) -> Iterator[Path]:
    try:
        if not path.is_dir():
            path.stat()
            yield path
        elif (path / "_delta_log").exists():
            # Its folder also holds the files of older versions.
            raise InputError(f"{path}: a Delta table; export it as Parquet or CSV")
        else:
            for child in sorted(path.iterdir()):
                if not child.name.startswith((".", "_", "~$")) and child != lake:
                    yield from _files(child, lake)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def _named_by(path: Path, root: Path) -> Path:
    """Spark and others save a table as a folder of parts, and only the folder bears the table's name."""
    is_part = path.name.startswith("part") or path.suffix.lower() == ".parquet"
    folders = [folder for folder in path.parents if is_part and folder.is_relative_to(root)]
    return next((each for each in (path, *folders) if layout_named(each.name)), path)
