"""One writer at a time, and nothing to clean up after one that is killed."""

import fcntl
import secrets
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from iatro.errors import InputError, LakeBusyError
from iatro.files.places import on_s3
from iatro.progress import say

if TYPE_CHECKING:
    from iatro.files.s3 import S3Path

HEARTBEAT_SECONDS = 5.0
LEASE_SECONDS = 60.0


@contextmanager
def locked(root: Path) -> Iterator[Callable[[], None]]:
    """Gives a check to call before each change to the lake, which fails if the lock has been lost."""
    path = root / "writer.lock"
    if on_s3(path):
        with _Lease(path).kept() as renew:
            yield renew
        return
    # The system frees this lock when its holder dies, and only then.
    with path.open("ab") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise _busy(root) from None
        yield lambda: None


def _busy(root: Path) -> LakeBusyError:
    return LakeBusyError(f"{root}: another iatro is writing to it; try again when that ends")


class _Lease:
    """An object that its holder keeps rewriting. One that stands still is free: no clocks are compared."""

    def __init__(self, path: "S3Path") -> None:
        self._path, self._one_at_a_time = path, threading.Lock()
        try:
            self._tag = self._write(self._abandoned_tag())
        except (FileExistsError, FileNotFoundError):
            raise _busy(path.parent) from None
        with suppress(FileExistsError):
            self._write(None)
            path.unlink()
            raise InputError(f"{path.parent}: this store ignores conditional writes, which a lake needs")

    def _write(self, tag: str | None) -> str:
        return self._path.write_if(tag, secrets.token_hex().encode())

    def _abandoned_tag(self) -> str | None:
        """None if there is no lease, or if it is given up meanwhile."""
        try:
            tag, deadline = self._path.tag(), time.monotonic() + LEASE_SECONDS
            say(f"Waiting up to {LEASE_SECONDS:.0f} s to see whether the last writer is still at work")
            while time.monotonic() < deadline:
                time.sleep(HEARTBEAT_SECONDS / 5)
                if self._path.tag() != tag:
                    raise _busy(self._path.parent)
        except FileNotFoundError:
            return None
        return tag

    def _renew(self) -> None:
        with self._one_at_a_time:
            try:
                self._tag = self._write(self._tag)
            except (FileExistsError, FileNotFoundError):
                raise LakeBusyError(
                    f"{self._path.parent}: this run stalled and another iatro took over; it has stopped"
                ) from None

    def _beat(self, ended: threading.Event) -> None:
        while not ended.wait(HEARTBEAT_SECONDS):
            # The run itself meets these at its next change.
            with suppress(OSError, LakeBusyError):
                self._renew()

    @contextmanager
    def kept(self) -> Iterator[Callable[[], None]]:
        ended = threading.Event()
        heart = threading.Thread(target=self._beat, args=(ended,), daemon=True)
        heart.start()
        try:
            yield self._renew
        finally:
            ended.set()
            heart.join()
            with suppress(OSError, LakeBusyError):
                self._renew()
                self._path.unlink()
