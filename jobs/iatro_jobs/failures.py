"""Each way to fail: its exit code and its one message."""

import errno
import os
import traceback

from iatro.errors import InputError, LakeBusyError

FAULT, BAD_INPUT, BUSY = 1, 2, 3
_UNHARMED = "The last finished run is unharmed."


def described(error: Exception) -> tuple[int, str]:
    if isinstance(error, InputError):
        return BAD_INPUT, str(error)
    if isinstance(error, LakeBusyError):
        return BUSY, str(error)
    # Spark, Delta and Polars each wrap the system's words in an exception of their own.
    for cause in map(os.strerror, (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)):
        if cause in str(error):
            return FAULT, f"{cause}. {_UNHARMED} Free some space and run again."
    if isinstance(error, OSError) and error.filename:
        return BAD_INPUT, f"{error.filename}: {error.strerror}"
    if os.environ.get("IATRO_DEBUG"):
        return FAULT, "".join(traceback.format_exception(error))
    frames = "".join(traceback.format_tb(error.__traceback__))
    return FAULT, (
        f"unexpected {type(error).__name__} at\n{frames}{_UNHARMED} "
        "The error's own text may quote claims; set IATRO_DEBUG=1 to see it."
    )
