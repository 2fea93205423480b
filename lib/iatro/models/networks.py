"""Fit the biGRU: all folds at once, and the candidate sizes side by side."""

from collections.abc import Mapping

import torch
from joblib.externals.loky import ProcessPoolExecutor

from iatro.models.bigru import Architecture, BiGru, DeviceInputs
from iatro.models.devices import best_device
from iatro.models.folds import Fitted, Problem
from iatro.models.training import Recipe, logits_of, seeded, side_by_side, train
from iatro.progress import Ticker
from iatro.settings.models import Models

# Subjects x epochs. Below this, a fit is over about as soon as another process has imported torch.
_WORTH_A_PROCESS = 100_000


def fit_networks(problem: Problem, seeds: Mapping[int, int], settings: Models) -> dict[int, Fitted]:
    """One fit for each hidden size in `seeds`. Steps this small gain from processes, not threads."""
    cores = torch.get_num_threads()
    processes = min(cores, len(seeds))
    small = len(problem.labels) * settings.max_epochs < _WORTH_A_PROCESS
    if processes == 1 or small or best_device().type != "cpu":
        return {size: fit_network(problem, size, settings, seed) for size, seed in seeds.items()}
    with ProcessPoolExecutor(processes, env={"OMP_NUM_THREADS": str(cores // processes)}) as pool:
        longest_first = sorted(seeds, reverse=True)
        fits = {
            size: pool.submit(fit_network, problem, size, settings, seeds[size]) for size in longest_first
        }
        return {size: fits[size].result() for size in seeds}


def fit_network(problem: Problem, hidden_size: int, settings: Models, seed: int) -> Fitted:
    device = best_device()
    shape = Architecture(
        monthly_features=problem.inputs.monthly_features,
        static_features=problem.inputs.static.shape[1],
        outputs=problem.labels.shape[1],
        hidden_size=hidden_size,
        replicas=len(problem.folds),
        embedding_size=settings.embedding_size,
        head_sizes=settings.head_sizes,
        dropout=settings.dropout,
        pooled_months=problem.inputs.months if settings.readout == "pooled" else 0,
    )
    with seeded(seed):
        network = BiGru(shape).to(device)
    inputs = DeviceInputs(problem.inputs, device)

    def forward(rows: torch.Tensor) -> torch.Tensor:
        return network.forward(inputs[rows])

    recipe = Recipe(
        settings.learning_rate,
        settings.batch_size,
        settings.max_epochs,
        settings.patience,
        settings.weight_decay,
    )
    tick = Ticker()
    curves = train(
        network,
        forward,
        torch.tensor(problem.labels, device=device),
        problem.folds,
        recipe,
        seed + 1,
        on_epoch=lambda epoch: tick(
            f"hidden size {hidden_size}: epoch {epoch + 1} of at most {settings.max_epochs}"
        ),
    )
    unseen = side_by_side([problem.unseen(fold) for fold in problem.folds], device)
    probabilities = logits_of(forward, unseen).sigmoid().cpu().numpy()
    return Fitted(problem.scores(list(probabilities)), network.cpu(), curves)
