"""A place is a local path or an s3:// address. Both are a `Path`; here is all that they do differently."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING, TypeGuard

from iatro.errors import InputError

if TYPE_CHECKING:
    from iatro.files.s3 import S3Path


def place(given: str | Path) -> Path:
    address = re.fullmatch(r"(?s)(\w+)://([^/]*)(.*)", str(given))
    if address is None:
        return Path(given)
    scheme, bucket, key = address.groups()
    if scheme.lower() not in ("s3", "s3a") or not re.fullmatch(r"[\w.-]+", bucket):
        # It is not quoted, since it may hold a password.
        raise InputError("give a local path or s3://BUCKET/FOLDER; keys go in the AWS_* variables")
    try:
        from iatro.files.s3 import S3Path
    except ModuleNotFoundError:
        raise InputError(f"{given}: S3 needs the `s3` extra: pip install 'iatro[s3]'") from None
    return S3Path(f"/{bucket}{key}")


def on_s3(path: Path) -> TypeGuard["S3Path"]:
    return str(path).startswith("s3://")


def storage_options(path: Path) -> dict[str, str] | None:
    """For Delta and Polars, which read the keys from the environment themselves."""
    return path.options() if on_s3(path) else None


def spark_address(path: Path) -> str:
    return re.sub(r"^s3://", "s3a://", str(path))


def stamp(path: Path) -> str:
    """Changes whenever the content may have: a copy can keep the size and date, but not the change time."""
    if on_s3(path):
        return path.tag()
    found = path.stat()
    return f"{found.st_size}/{found.st_mtime_ns}/{found.st_ctime_ns}"


def create_whole(path: Path, content: bytes) -> None:
    """Whole or not at all, after all that was written before, and never over another file."""
    if on_s3(path):
        path.write_if(None, content)
        return
    draft = path.with_name(".draft")
    draft.unlink(missing_ok=True)
    draft.write_bytes(content)
    # After a power cut, the file must not name data that never reached the disk.
    os.sync()
    path.hardlink_to(draft)
    draft.unlink()
    os.sync()


def remove(path: Path) -> None:
    """A file or a folder, if there is one."""
    if on_s3(path):
        path.remove_all()
    elif path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def size_under(folder: Path) -> int:
    if on_s3(folder):
        return sum(folder.sizes().values())
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def for_arrow(path: Path, read_ahead: bool = True) -> Path | IO[bytes]:
    """Arrow reads a disk fastest by itself."""
    return path.open("rb", buffering=-1 if read_ahead else 0) if on_s3(path) else path


@contextmanager
def local_copy(path: Path) -> Iterator[Path]:
    """For a library that reads only from a disk."""
    if not on_s3(path):
        yield path
        return
    with tempfile.TemporaryDirectory(prefix="iatro-") as folder:
        copy = Path(folder, path.name)
        with path.open("rb") as source, copy.open("wb") as target:
            shutil.copyfileobj(source, target)
        yield copy


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "iatro"
