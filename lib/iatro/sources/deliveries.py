"""What has been delivered, and in which order it applies."""

from collections.abc import Iterable
from pathlib import Path

from pydantic import BaseModel, Field

from iatro.sources.forgotten import Forgotten


class DeliveredFile(BaseModel):
    id: int
    path: str
    kind: str
    """The source table, with its year if it has one."""
    sha256: str
    rows: int = 0
    erased: int = 0

    @property
    def content(self) -> tuple[str, str]:
        return self.kind, self.sha256


class Delivery(BaseModel):
    number: int
    root: str
    """The path that the user gave."""
    folder: str
    run: int
    files: list[DeliveredFile]
    known: list[int] = []
    """Files that lay in the folder too and had been loaded before."""
    simulated: bool = False
    withdrawn: bool = False

    @property
    def name(self) -> str:
        return Path(self.folder).relative_to(Path(self.root).parent).as_posix()


class Register(BaseModel):
    deliveries: list[Delivery] = []
    """In the order they apply: a later one's rows replace an earlier one's."""
    digests: dict[str, tuple[str, str]] = {}
    """By path, a file's size and times when it was last seen and its digest then, to spare reading it."""
    forgotten: Forgotten = Field(default_factory=Forgotten)

    @property
    def simulated(self) -> bool:
        return any(delivery.simulated for delivery in self.in_force())

    def in_force(self) -> list[Delivery]:
        return [delivery for delivery in self.deliveries if not delivery.withdrawn]

    def add(self, delivery: Delivery) -> None:
        """Under one root, folders apply in name order, also one that comes late; otherwise as they come."""
        later = (
            place
            for place, other in enumerate(self.deliveries)
            if other.root == delivery.root and Path(other.folder) > Path(delivery.folder)
        )
        self.deliveries.insert(next(later, len(self.deliveries)), delivery)

    def withdraw(self, delivery: Delivery) -> list[int]:
        """Returns the files whose rows go. One that also came in another folder stays, as that one's."""
        delivery.withdrawn = True
        for file in list(delivery.files):
            heirs = (
                each for each in self.in_force() if file.id in each.known and each.folder != delivery.folder
            )
            if heir := next(heirs, None):
                # The stored rows bear the id, so it moves; the record of what was withdrawn takes a new one.
                heir.files.append(file.model_copy())
                file.id = max(other.id for other in files_of(self.deliveries)) + 1
        return [file.id for file in delivery.files]


def files_of(deliveries: Iterable[Delivery]) -> list[DeliveredFile]:
    return [file for delivery in deliveries for file in delivery.files]
