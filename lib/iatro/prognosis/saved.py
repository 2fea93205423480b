"""A locked model on disk: a JSON description beside plain arrays. Loading it runs no code."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np
import safetensors.numpy
from pydantic import BaseModel, JsonValue, ValidationError

from iatro.errors import InputError
from iatro.models.samples import Arrays, nested, part_of
from iatro.prognosis.settings import Settings
from iatro.prognosis.study import Cohort

FORMAT = 1
_DESCRIPTION, _WEIGHTS = "model.json", "model.safetensors"
Kind = TypeVar("Kind", bound=Settings)


class _Version(BaseModel):
    format: int


class Description(_Version):
    study: str
    seed: int
    simulated: bool
    cohort_sha256: str
    weights_sha256: str
    settings: JsonValue


@dataclass(frozen=True)
class Saved(Generic[Kind]):
    description: Description
    settings: Kind
    analyses: dict[str, Arrays]

    def cautions(self, cohort: Cohort) -> list[str]:
        notes = ["The model was fitted to simulated patients."] if self.description.simulated else []
        if _fingerprint(cohort) == self.description.cohort_sha256:
            notes.append("This is the cohort that the model was fitted to, so these figures flatter it.")
        return notes


def save_model(
    folder: Path, settings: Settings, analyses: dict[str, Arrays], cohort: Cohort, seed: int
) -> None:
    weights = safetensors.numpy.save({k: np.ascontiguousarray(v) for k, v in nested(analyses).items()})
    description = Description(
        format=FORMAT,
        study=settings.study,
        seed=seed,
        simulated=cohort.simulated,
        cohort_sha256=_fingerprint(cohort),
        weights_sha256=hashlib.sha256(weights).hexdigest(),
        settings=settings.model_dump(mode="json"),
    )
    folder.mkdir(exist_ok=True)
    (folder / _WEIGHTS).write_bytes(weights)
    (folder / _DESCRIPTION).write_text(description.model_dump_json(indent=1), encoding="utf-8")


def load_model(folder: Path, kind: type[Kind]) -> Saved[Kind]:
    """`folder` is a run's `model` folder, or the run's own."""
    folder = folder / "model" if (folder / "model" / _DESCRIPTION).exists() else folder
    try:
        text, weights = (folder / _DESCRIPTION).read_bytes(), (folder / _WEIGHTS).read_bytes()
        if (version := _Version.model_validate_json(text).format) != FORMAT:
            raise InputError(f"{folder}: the model has format {version}, and this iatro reads {FORMAT}")
        description = Description.model_validate_json(text)
        if description.study != kind.study:
            raise InputError(f"{folder}: this is a model of {description.study}, not of {kind.study}")
        settings = kind.model_validate(description.settings)
    except OSError as error:
        raise InputError(
            f"{error.filename}: {error.strerror}; --model takes an earlier run's folder"
        ) from None
    except ValidationError:
        raise InputError(f"{folder / _DESCRIPTION}: damaged, or not written by iatro") from None
    if hashlib.sha256(weights).hexdigest() != description.weights_sha256:
        raise InputError(f"{folder / _WEIGHTS}: damaged, or changed since the model was locked")
    arrays = safetensors.numpy.load(weights)
    return Saved(description, settings, {name: part_of(arrays, name) for name in kind.analyses})


def _fingerprint(cohort: Cohort) -> str:
    return hashlib.sha256(cohort.patients.write_csv().encode()).hexdigest()
