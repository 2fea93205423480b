"""Which of the files found are new, and the deliveries that they make."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from iatro.errors import InputError
from iatro.files.places import stamp
from iatro.sources.deliveries import DeliveredFile, Delivery, Register, files_of
from iatro.sources.discovery import Folder
from iatro.sources.plain.layouts import plain_layout
from iatro.sources.snds.pmsi_layouts import NO_YEAR, table_year

DIGESTS = pl.Schema({"path": pl.String, "stamp": pl.String, "sha256": pl.String})


@dataclass
class Plan:
    deliveries: list[Delivery] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)
    """By folder."""
    withdrawn: list[Path] = field(default_factory=list)
    """Files that still lie where they were withdrawn from."""


def digest_file(path: Path) -> Iterator[dict[str, pl.DataFrame]]:
    """A file that cannot be read gets no row, and fails only its own delivery."""
    try:
        before = stamp(path)
        with path.open("rb") as file:
            row = (str(path), before, hashlib.file_digest(file, "sha256").hexdigest())
    except OSError:
        return
    yield {"digests": pl.DataFrame([row], DIGESTS, orient="row")}


def plan_deliveries(
    folders: Sequence[Folder], digests: Mapping[str, tuple[str, str]], register: Register, run: int
) -> Plan:
    plan = Plan()
    for folder in folders:
        try:
            delivery = _next_delivery(folder, digests, register, plan, run)
            _check_fits(delivery, files_of([*register.in_force(), *plan.deliveries]))
        except InputError as error:
            plan.failures[str(folder.path)] = str(error)
            continue
        if delivery.files:
            plan.deliveries.append(delivery)
    return plan


def _next_delivery(
    folder: Folder, digests: Mapping[str, tuple[str, str]], register: Register, plan: Plan, run: int
) -> Delivery:
    earlier = [*register.deliveries, *plan.deliveries]
    known = {file.content: file.id for file in files_of(each for each in earlier if not each.withdrawn)}
    taken_back = files_of(each for each in earlier if each.withdrawn and each.folder == str(folder.path))
    withdrawn = {file.content for file in taken_back}
    last_id = max((file.id for file in files_of(earlier)), default=0)
    delivery = Delivery(
        number=len(earlier) + 1,
        root=str(folder.root),
        folder=str(folder.path),
        run=run,
        files=[],
        simulated=folder.simulated,
    )
    for path, kind in folder.kinds.items():
        if str(path) not in digests:
            raise InputError(f"{path}: cannot be read")
        file_id = last_id + len(delivery.files) + 1
        file = DeliveredFile(id=file_id, path=str(path), kind=kind, sha256=digests[str(path)][1])
        if file.content in withdrawn:
            plan.withdrawn.append(path)
        elif file.content in known:
            delivery.known.append(known[file.content])
        else:
            delivery.files.append(file)
            known[file.content] = file.id
    return delivery


def _check_fits(delivery: Delivery, loaded: Sequence[DeliveredFile]) -> None:
    everything = [*loaded, *delivery.files]
    for file in delivery.files:
        if is_plain(file) != is_plain(everything[0]):
            raise InputError(
                f"{file.path}: a lake holds SNDS files or plain ones, not both, and this one has "
                f"{Path(everything[0].path).name}"
            )
        spelt = table_year(file.kind)
        if spelt and spelt[1] == NO_YEAR and any(other.kind == file.kind for other in loaded):
            raise InputError(f"{file.path}: put the year in its name, so that it replaces no other year's")


def is_plain(file: DeliveredFile) -> bool:
    return plain_layout(file.kind) is not None
