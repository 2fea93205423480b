"""A TCN or an LSTM over a patient's visits, with the scaling that it learnt."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from iatro.models.logistic import Logistic
from iatro.models.lstm import LSTM
from iatro.models.preparation import Scaler
from iatro.models.recipes import NetworkRecipe
from iatro.models.samples import Arrays, Model, Samples, nested, part_of
from iatro.models.tcn import TCN
from iatro.models.training import Fold, Recipe, logits_of, seeded, train
from iatro.stats.metrics import Floats


@contextmanager
def one_thread() -> Iterator[None]:
    """Threads would add up in another order, and training would magnify the last digit."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@dataclass(frozen=True)
class VisitNetwork(Model):
    module: nn.Module
    scaler: Scaler
    # Platt scaling, on the validation rows. Class weights shift a network's output, and stopping on AUC
    # leaves its scale to chance: without this, the folds' scores could not be stacked as one column.
    calibration: Logistic

    @classmethod
    @one_thread()
    def fit(cls, name: str, recipe: NetworkRecipe, training: Samples, validation: Samples, seed: int) -> Self:
        scaler = Scaler.learn(training.visits[training.observed])
        module = _built(name, recipe, len(scaler.mean), seed)
        both = Samples.joined(training, validation)
        visits, observed = tensors(both, scaler)
        train(
            module,
            lambda rows: module(visits[rows], observed[rows]),
            torch.from_numpy(both.labels),
            Fold(np.arange(len(training)), np.arange(len(training), len(both))),
            Recipe(
                **recipe.model_dump(exclude={"width", "dilations", "dropout"}), cosine=True, stop_on="auc"
            ),
            seed + 1,
        )
        return cls(module, scaler, Logistic.fit(_outputs(module, scaler, validation), validation.labels))

    @classmethod
    def restore(cls, name: str, recipe: NetworkRecipe, arrays: Arrays) -> Self:
        scaler = Scaler(**part_of(arrays, "scaler"))
        module = _built(name, recipe, len(scaler.mean), seed=0)
        module.load_state_dict({key: torch.tensor(v) for key, v in part_of(arrays, "weights").items()})
        return cls(module.eval(), scaler, Logistic.restore(part_of(arrays, "calibration")))

    def scores(self, samples: Samples) -> Floats:
        return self.calibration.log_odds(_outputs(self.module, self.scaler, samples))

    def parameters(self) -> int:
        return sum(weights.numel() for weights in self.module.parameters()) + self.calibration.parameters()

    def arrays(self) -> Arrays:
        weights = {key: value.numpy() for key, value in self.module.state_dict().items()}
        return nested(
            {"scaler": self.scaler.arrays(), "weights": weights, "calibration": self.calibration.arrays()}
        )


def tensors(samples: Samples, scaler: Scaler) -> tuple[Tensor, Tensor]:
    """The standardised visits, and which of them count."""
    return torch.from_numpy(scaler.scaled(samples.visits)).float(), torch.from_numpy(samples.observed)


@one_thread()
def _outputs(module: nn.Module, scaler: Scaler, samples: Samples) -> Floats:
    visits, observed = tensors(samples, scaler)
    logits = logits_of(lambda rows: module(visits[rows], observed[rows]), torch.arange(len(samples)))
    return logits.double().numpy()[:, None]


def _built(name: str, recipe: NetworkRecipe, features: int, seed: int) -> nn.Module:
    with seeded(seed):
        if name == "tcn":
            return TCN(features, recipe.width, recipe.dilations, recipe.dropout)
        return LSTM(features, recipe.width, recipe.dropout)
