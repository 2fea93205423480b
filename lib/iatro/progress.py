"""What a command tells the person waiting for it. It goes to stderr, which leaves stdout to results."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

_QUIET_SECONDS = 10.0


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


@contextmanager
def timed(label: str) -> Iterator[None]:
    say(f"{label} ...")
    started = time.monotonic()
    yield
    say(f"{label} took {time.monotonic() - started:.1f} s")


class Ticker:
    """Reports from inside a long loop, seldom enough for a scheduler's log."""

    def __init__(self) -> None:
        self._last = time.monotonic()

    def __call__(self, message: str) -> None:
        if time.monotonic() - self._last >= _QUIET_SECONDS:
            self._last = time.monotonic()
            say(f"  {message}")
