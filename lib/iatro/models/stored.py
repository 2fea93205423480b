"""A trained biGRU with its scaling, as one safetensors file: loading it runs no code."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import safetensors.torch
from safetensors import SafetensorError, safe_open

from iatro.design.inputs import Feature
from iatro.errors import InputError
from iatro.files.places import local_copy
from iatro.models.bigru import Architecture, BiGru
from iatro.models.training import seeded

FILE_NAME = "bigru.safetensors"
FORMAT_VERSION = 1


@dataclass(frozen=True)
class StoredModel:
    network: BiGru
    features: list[Feature]
    outcomes: list[str]
    months: int

    def save(self, folder: Path) -> None:
        description = {
            "format_version": FORMAT_VERSION,
            "architecture": asdict(self.network.shape),
            "features": [feature._asdict() for feature in self.features],
            "outcomes": self.outcomes,
            "months": self.months,
        }
        weights = self.network.state_dict()
        (folder / FILE_NAME).write_bytes(safetensors.torch.save(weights, {"iatro": json.dumps(description)}))

    @classmethod
    def load(cls, folder: Path) -> Self:
        path = folder / FILE_NAME
        try:
            with local_copy(path) as copy:
                return cls._read(copy)
        except (OSError, SafetensorError, ValueError, LookupError, TypeError, RuntimeError) as error:
            raise InputError(f"{path}: not a readable iatro model ({error})") from error

    @classmethod
    def _read(cls, path: Path) -> Self:
        with safe_open(path, "pt") as file:
            description = json.loads(file.metadata()["iatro"])
        if (version := description["format_version"]) != FORMAT_VERSION:
            raise ValueError(f"its format is {version}, and this version of iatro reads {FORMAT_VERSION}")
        shape = description["architecture"]
        with seeded(0):  # building it draws weights, which must not move the caller's generator
            network = BiGru(Architecture(**shape | {"head_sizes": tuple(shape["head_sizes"])}))
        network.load_state_dict(safetensors.torch.load_file(path))
        features = [Feature(**feature) for feature in description["features"]]
        return cls(network.eval(), features, description["outcomes"], description["months"])
