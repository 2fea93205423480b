"""The five-fold search over the default hidden sizes, against the stock loop, fit after fit."""

import numpy as np
from benchmarks.bigru import SUBJECTS, Data, same_losses, stock_fits, untrained, warm_up
from benchmarks.harness import is_quick, measure, report

from iatro.models.folds import Problem
from iatro.models.networks import fit_networks
from iatro.settings.models import Models


def iatro_search(data, settings):
    """For each size, each fold's lowest validation loss."""
    problem = Problem(data.inputs, data.labels, data.folds, test=np.arange(0))
    fits = fit_networks(problem, dict.fromkeys(settings.hidden_sizes, 1), settings)
    return np.array([[min(curve.validation_loss) for curve in fit.curves] for fit in fits.values()])


def stock_search(data, settings):
    networks = (untrained(size, replicas=len(data.folds)) for size in settings.hidden_sizes)
    return np.array([stock_fits(network, data, settings.max_epochs) for network in networks])


def main():
    subjects, epochs = (3200, 2) if is_quick(__doc__) else (SUBJECTS, 8)
    data, settings = Data(subjects), Models(max_epochs=epochs)
    warm_up()
    ours, peer = measure(lambda: iatro_search(data, settings)), measure(lambda: stock_search(data, settings))
    agreement = same_losses(ours, peer)
    work = f"Five folds of sizes {settings.hidden_sizes}, {subjects:,} subjects, {epochs} epochs"
    report(work, ours, "nn.GRU", peer, 6, agreement)


if __name__ == "__main__":
    main()
