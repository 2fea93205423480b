"""An object as an open file."""

import io
import os
from collections.abc import Callable
from typing import Any


class RangeReader(io.RawIOBase):
    def __init__(self, get: Callable[[int, int], memoryview], size: int) -> None:
        self._get, self._size, self._at = get, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._at = offset + {os.SEEK_SET: 0, os.SEEK_CUR: self._at, os.SEEK_END: self._size}[whence]
        return self._at

    def readinto(self, buffer: Any) -> int:
        count = max(min(len(buffer), self._size - self._at), 0)
        if count:
            buffer[:count] = self._get(self._at, self._at + count)
            self._at += count
        return count

    def readall(self) -> bytes:
        return self.read(self._size)


class Upload(io.BytesIO):
    """Sent when it is closed."""

    def __init__(self, put: Callable[[bytes], None]) -> None:
        self._put = put

    def close(self) -> None:
        if not self.closed:
            content = self.getvalue()
            super().close()
            self._put(content)
