"""The one training loop: for a plain module, or for one whose weights have a leading replica axis."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from iatro.models.devices import Replayed
from iatro.stats.metrics import auc

# Row numbers in, logits out, shaped as `labels[rows]`. The caller closes over its inputs and their masks:
# `lambda rows: model(visits[rows], mask[rows])`. With replicas, `rows` has one line for each.
Forward = Callable[[Tensor], Tensor]

# Of all replicas together: what the cache holds on a CPU, and what fills a GPU.
_SCORING_ROWS = {"cpu": 640, "cuda": 40_000}


@dataclass(frozen=True)
class Recipe:
    learning_rate: float
    batch_size: int
    max_epochs: int
    patience: int
    weight_decay: float = 0.0  # decoupled, as in AdamW; at 0 that is Adam
    cosine: bool = False
    stop_on: Literal["loss", "auc"] = "loss"


@dataclass(frozen=True)
class Fold:
    train: NDArray[np.intp]
    validation: NDArray[np.intp]


@dataclass
class Curve:
    """One replica's epochs. The weights kept are those of `best_epoch`, counted from 0."""

    train_loss: list[float] = field(default_factory=list)
    validation_loss: list[float] = field(default_factory=list)
    validation_auc: list[float] = field(default_factory=list)
    best_epoch: int = 0

    def epochs_since_best(self) -> int:
        return len(self.train_loss) - 1 - self.best_epoch


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Fix torch's draws, and leave the caller's generator as it was. Build a model inside one."""
    with torch.random.fork_rng(devices=range(torch.cuda.device_count())):
        torch.manual_seed(seed)
        yield


def train(
    model: nn.Module,
    forward: Forward,
    labels: Tensor,
    folds: Fold | Sequence[Fold],
    recipe: Recipe,
    seed: int,
    on_epoch: Callable[[int], None] = lambda epoch: None,
) -> list[Curve]:
    """Fit by class-weighted cross-entropy, and leave the model in eval mode with its best weights.

    `labels` is 0 or 1, shaped (rows,) or (rows, outputs). Give one fold for a plain module, or a list of
    one a replica; each replica then stops, and keeps its best weights, on its own validation rows.
    """
    plain = isinstance(folds, Fold)
    run = _Run(
        model,
        (lambda rows: forward(rows[0])) if plain else forward,
        labels.float().reshape(len(labels), -1),
        [folds] if isinstance(folds, Fold) else list(folds),
        recipe,
    )
    # Not kept by the run: in a cycle, its graphs could be collected while another is being recorded.
    step = Replayed(run.step)
    with seeded(seed):
        for epoch in range(recipe.max_epochs):
            run.record(run.learn(epoch, step))
            on_epoch(epoch)
            if all(map(run.stopped, run.curves)):
                break
    model.load_state_dict(run.best)
    model.eval()
    return run.curves


@torch.no_grad()
def logits_of(forward: Forward, rows: Tensor) -> Tensor:
    """`forward` over many rows, a piece at a time."""
    pieces = torch.split(rows, _SCORING_ROWS[rows.device.type] // rows.shape[:-1].numel(), dim=-1)
    return torch.cat([forward(piece) for piece in pieces], dim=rows.dim() - 1)


def side_by_side(rows: Sequence[NDArray[np.intp]], device: torch.device) -> Tensor:
    """One line a replica; a shorter line starts again from its first row."""
    longest = max(map(len, rows))
    return torch.from_numpy(np.stack([np.resize(line, longest) for line in rows])).to(device)


def mean_auc(labels: NDArray[np.floating], scores: NDArray[np.floating]) -> float:
    """Over the columns that hold both classes; NaN if none does."""
    areas = [area for area in map(auc, labels.T, scores.T) if not math.isnan(area)]
    return float(np.mean(areas)) if areas else math.nan


class _Run:
    def __init__(
        self, model: nn.Module, forward: Forward, labels: Tensor, folds: list[Fold], recipe: Recipe
    ) -> None:
        if not all(len(fold.train) and len(fold.validation) for fold in folds):
            raise ValueError("every fold needs training rows and validation rows")
        self.model, self.labels, self.folds, self.recipe = model, labels, folds, recipe
        self.forward: Forward = lambda rows: forward(rows).reshape(*rows.shape, -1)
        self.prevalence = torch.stack([labels[fold.train].mean(0, keepdim=True) for fold in folds])
        self.validation = side_by_side([fold.validation for fold in folds], labels.device)
        # A tensor, since a replayed step would keep the number it was recorded with. CUDA takes 32 bits.
        self.rate = labels.new_zeros((), dtype=torch.float32 if labels.is_cuda else torch.float64)
        self.optimiser = torch.optim.AdamW(
            model.parameters(),
            self.rate,
            weight_decay=recipe.weight_decay,
            fused=True,
            capturable=labels.is_cuda,
        )
        self.curves = [Curve() for _ in folds]
        self.best = {name: value.clone() for name, value in model.state_dict().items()}

    def stopped(self, curve: Curve) -> bool:
        return curve.epochs_since_best() >= self.recipe.patience

    def losses(self, logits: Tensor, rows: Tensor) -> Tensor:
        """Positives weigh 1 - prevalence and negatives prevalence, so the classes count equally."""
        labels = self.labels[rows]
        weights = (labels - self.prevalence).abs()
        return nn.functional.binary_cross_entropy_with_logits(logits, labels, weights, reduction="none")

    def learn(self, epoch: int, step: Replayed) -> list[float]:
        """One pass over the training rows; each replica's mean loss."""
        recipe = self.recipe
        decay = (1 + math.cos(math.pi * epoch / recipe.max_epochs)) / 2 if recipe.cosine else 1.0
        self.rate.fill_(recipe.learning_rate * decay)
        shuffled = [fold.train[torch.randperm(len(fold.train)).numpy()] for fold in self.folds]
        order = side_by_side(shuffled, self.labels.device)
        self.model.train()
        # Batches of near-equal size: a last one of a row or two would get a whole step's say.
        batches = order.tensor_split(math.ceil(order.shape[1] / recipe.batch_size), dim=1)
        return torch.stack([step(rows) for rows in batches]).mean(0).tolist()

    def step(self, rows: Tensor) -> Tensor:
        loss = self.losses(self.forward(rows), rows).mean((1, 2))
        self.optimiser.zero_grad()
        torch.autograd.backward(loss.sum())
        self.optimiser.step()
        return loss.detach()

    def record(self, train_losses: list[float]) -> None:
        self.model.eval()
        logits = logits_of(self.forward, self.validation)
        losses = self.losses(logits, self.validation)
        for replica, (fold, curve) in enumerate(zip(self.folds, self.curves, strict=True)):
            if self.stopped(curve):
                continue
            own = replica, slice(len(fold.validation))
            labels = self.labels[fold.validation].cpu().numpy()
            curve.train_loss.append(train_losses[replica])
            curve.validation_loss.append(losses[own].mean().item())
            if not math.isfinite(curve.validation_loss[-1]):
                raise FloatingPointError("training diverged: the validation loss is not finite")
            curve.validation_auc.append(mean_auc(labels, logits[own].cpu().numpy()))
            if self.improved(curve):
                curve.best_epoch = len(curve.train_loss) - 1
                self.keep(replica)

    def improved(self, curve: Curve) -> bool:
        if len(curve.train_loss) == 1:
            return True
        # Validation rows of one class have no AUC, and the loss decides.
        if self.recipe.stop_on == "auc" and not math.isnan(curve.validation_auc[-1]):
            return curve.validation_auc[-1] > curve.validation_auc[curve.best_epoch]
        return curve.validation_loss[-1] < curve.validation_loss[curve.best_epoch]

    def keep(self, replica: int) -> None:
        own = replica if len(self.folds) > 1 else ...
        for name, value in self.model.state_dict().items():
            self.best[name][own] = value[own]
