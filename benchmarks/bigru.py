"""One biGRU fit on 55,737 subjects, against nn.GRU with a DataLoader: the same start, epochs and loss."""

import numpy as np
import torch
from benchmarks.harness import agreed, is_quick, measure, report
from tests.models.stock import StockBiGru, made_up_subjects
from torch.nn.functional import binary_cross_entropy_with_logits
from torch.utils.data import DataLoader, TensorDataset

from iatro.design.inputs import Inputs
from iatro.models.bigru import Architecture, BiGru, DeviceInputs
from iatro.models.training import Fold, Recipe, seeded, train

SUBJECTS, BATCH, LEARNING_RATE = 55_737, 128, 0.0005
CPU = torch.device("cpu")


class Data:
    """The same subjects in the form that each side takes, in five folds."""

    def __init__(self, subjects):
        monthly, self.static, self.labels = made_up_subjects(subjects)
        self.inputs = Inputs.from_dense(monthly, self.static)
        self.by_month = np.ascontiguousarray(monthly.swapaxes(1, 2))
        rows = np.arange(subjects)
        self.folds = [Fold(rows[rows % 5 != fold], rows[rows % 5 == fold]) for fold in range(5)]


def untrained(hidden_size=6, replicas=1, dropout=0.1, pooled_months=0):
    """At the default size it has 5,681 parameters, the nearest to the paper's."""
    with seeded(1):
        return BiGru(
            Architecture(88, 4, 9, hidden_size, replicas, dropout=dropout, pooled_months=pooled_months)
        )


def iatro_fit(network, data, epochs, device=CPU):
    """Each replica's lowest validation loss."""
    inputs, labels = DeviceInputs(data.inputs, device), torch.tensor(data.labels, device=device)
    folds, recipe = data.folds[: network.shape.replicas], Recipe(LEARNING_RATE, BATCH, epochs, epochs)
    curves = train(network.to(device), lambda rows: network(inputs[rows]), labels, folds, recipe, seed=1)
    return np.array([min(curve.validation_loss) for curve in curves])


def stock_fits(network, data, epochs, device=CPU):
    """The same from the same first weights, fit after fit."""
    models = (StockBiGru(network, replica).to(device) for replica in range(network.shape.replicas))
    return np.array(
        [
            _stock_fit(model, data, fold, epochs, device)
            for model, fold in zip(models, data.folds, strict=False)
        ]
    )


def same_losses(ours, peer):
    """Each side shuffles and drops units by its own draws, so the losses are only close."""
    return agreed(
        "relative validation losses", np.abs(ours.answer.mean(-1) / peer.answer.mean(-1) - 1).max(), 0.02
    )


def _stock_fit(model, data, fold, epochs, device):
    model.gru.flatten_parameters()
    training, validation = (
        TensorDataset(*(torch.from_numpy(each[rows]) for each in (data.by_month, data.static, data.labels)))
        for rows in (fold.train, fold.validation)
    )
    prevalence = training.tensors[2].mean(0).to(device)
    optimiser = torch.optim.Adam(model.parameters(), LEARNING_RATE)

    def loss_of(batch):
        by_month, static, labels = (each.to(device) for each in batch)
        return binary_cross_entropy_with_logits(
            model(by_month.mT, static), labels, (labels - prevalence).abs()
        )

    losses = []
    with seeded(1):
        for _ in range(epochs):
            model.train()
            for batch in DataLoader(training, BATCH, shuffle=True):
                optimiser.zero_grad()
                loss_of(batch).backward()
                optimiser.step()
            model.eval()
            with torch.no_grad():
                total = sum(loss_of(batch) * len(batch[0]) for batch in DataLoader(validation, 1024))
            losses.append(total.item() / len(validation))
    return min(losses)


def warm_up(device=CPU):
    """torch loads much on its first step, which would fall on whichever side ran first."""
    data = Data(320)
    iatro_fit(untrained(), data, 1, device)
    stock_fits(untrained(), data, 1, device)


def main():
    subjects, epochs = (4000, 3) if is_quick(__doc__) else (SUBJECTS, 8)
    data = Data(subjects)
    warm_up()
    ours = measure(lambda: iatro_fit(untrained(), data, epochs))
    peer = measure(lambda: stock_fits(untrained(), data, epochs))
    agreement = same_losses(ours, peer)
    report(f"One biGRU fit, {subjects:,} subjects, {epochs} epochs", ours, "nn.GRU", peer, 2.5, agreement)
    print(f"  validation loss {ours.answer[0]:.5f} and {peer.answer[0]:.5f}")


if __name__ == "__main__":
    main()
