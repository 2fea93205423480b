"""Check the CUDA path against the CPU's, and time it against the stock loop on the same card.

    PYTHONPATH=lib python -m benchmarks.gpu

It needs only torch and NumPy, and times Captum too if that is installed. With no GPU it runs on the CPU,
which shows that the script works and nothing about CUDA.
"""

import copy
from importlib.util import find_spec

import numpy as np
import torch
from benchmarks.attribution import Case, compare
from benchmarks.bigru import CPU, SUBJECTS, Data, iatro_fit, same_losses, stock_fits, untrained, warm_up
from benchmarks.harness import agreed, is_quick, measure, report

from iatro.explain.expected_gradients import Explainer
from iatro.models.devices import best_device


def weights(network):
    return torch.nn.utils.parameters_to_vector(network.parameters()).detach().cpu().numpy()


def explained(network, data):
    explainer = Explainer(network, data.inputs.take(np.arange(20, len(data.inputs))), draws=200)
    pieces = explainer.explain(data.inputs.take(np.arange(20)), range(20))
    return np.concatenate([each.monthly for each in pieces])


def distance(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


def check_against_cpu(device, data, pooled_months):
    """Without dropout, since each kind of device draws its own masks."""
    start, on_cpu, on_device = (
        untrained(replicas=5, dropout=0, pooled_months=pooled_months) for _ in range(3)
    )
    expected, found = iatro_fit(on_cpu, data, 3), iatro_fit(on_device, data, 3, device)
    moves = (weights(each) - weights(start) for each in (on_device, on_cpu))
    values = explained(copy.deepcopy(on_cpu).to(device), data), explained(on_cpu, data)
    print(f"Beside the CPU, with the {'pooled' if pooled_months else 'final'} readout, relatively:")
    print(" ", agreed("validation losses", distance(found, expected), 1e-4))
    print(" ", agreed("what the weights learnt", distance(*moves), 1e-2))
    print(" ", agreed("expected gradients", distance(*values), 1e-3))


def check_repeats(device, data):
    first, second = (untrained(replicas=5, pooled_months=18) for _ in range(2))
    for network in first, second:
        iatro_fit(network, data, 3, device)
    print("Twice with one seed:")
    print(" ", agreed("weights", distance(weights(first), weights(second)), 0))
    print(" ", agreed("expected gradients", distance(explained(first, data), explained(second, data)), 0))


def time_training(device, subjects, epochs):
    """Both sides end by reading a loss, so no work is still queued when the clock stops."""
    data = Data(subjects)
    warm_up(device)
    ours = measure(lambda: iatro_fit(untrained(replicas=5), data, epochs, device))
    peer = measure(lambda: stock_fits(untrained(replicas=5), data, epochs, device))
    agreement = same_losses(ours, peer)
    report(f"Five folds, {subjects:,} subjects, {epochs} epochs", ours, "nn.GRU", peer, 5, agreement)


def main():
    quick, device = is_quick(__doc__), best_device()
    print("NO GPU: the CPU is compared with itself" if device == CPU else torch.cuda.get_device_name(device))
    data = Data(1300)  # gives batches of two sizes
    for pooled_months in 0, 18:
        check_against_cpu(device, data, pooled_months)
    check_repeats(device, data)
    time_training(device, *((1280, 1) if quick else (SUBJECTS, 5)))
    if find_spec("captum"):
        case = Case(10, 3200, 10, device) if quick else Case(200, 20_000, 10, device)
        case.by_captum()  # to load it
        compare(case, {"GradientShap": (case.by_captum, 5)}, sweeps=1 if quick else 4)
    else:
        print("GradientShap: not run, as Captum is not installed")
    if device != CPU:
        print(f"Peak device memory: {torch.cuda.max_memory_allocated() / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
