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


def check_against_cpu(device):
    """Without dropout, since each kind of device draws its own masks."""
    data = Data(1280)
    on_cpu, on_device = untrained(replicas=5, dropout=0), untrained(replicas=5, dropout=0)
    expected, found = iatro_fit(on_cpu, data, 3), iatro_fit(on_device, data, 3, device)
    print("Training:", agreed("relative validation losses", np.abs(found / expected - 1).max(), 1e-4))

    def explained(network):
        explainer = Explainer(network, data.inputs.take(np.arange(20, 1280)), draws=200)
        pieces = explainer.explain(data.inputs.take(np.arange(20)), range(20))
        return np.concatenate([each.monthly for each in pieces])

    expected, found = explained(on_cpu), explained(copy.deepcopy(on_cpu).to(device))
    difference = np.linalg.norm(found - expected) / np.linalg.norm(expected)
    print("Expected gradients:", agreed("relative values", difference, 1e-3))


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
    check_against_cpu(device)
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
