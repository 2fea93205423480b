"""Drug-safety evidence from health-insurance claims."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from iatro.lake.reader import Reader


def open_lake(path: str | Path, study: str | None = None, run: int | None = None) -> "Reader":
    """The last finished run of a lake, or an earlier one. `study` may be left out if there is only one."""
    from iatro.files.places import place
    from iatro.lake.reader import Reader

    return Reader.open(place(path), study, run)
