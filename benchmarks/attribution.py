"""Expected gradients of 9 outputs, against Captum's GradientShap and shap.GradientExplainer at 200 draws.

Each peer is compared with iatro at the same draws, and at the fewest that give no more error. The error is
the root mean square distance from a converged reference, over that reference's own root mean square. One
network is explained: the five that a study keeps would cost the peers five times more, and iatro the same.
"""

from functools import partial
from importlib import import_module

import numpy as np
import torch
from benchmarks.bigru import CPU, Data, iatro_fit, untrained
from benchmarks.harness import agreed, is_quick, measure, report
from tests.models.stock import StockEnsemble

from iatro.explain.expected_gradients import Explainer
from iatro.models.training import seeded

DRAWS, FEWER_DRAWS, BACKGROUND = 200, (25, 50, 75, 100, 150), 2000
_POINTS_A_PASS = 1000


class Case:
    """A trained network, a background, and other subjects to explain."""

    def __init__(self, subjects, training, epochs, device=CPU):
        self.data, self.network, self.device = Data(training), untrained(), device
        iatro_fit(self.network, self.data, epochs, device)
        fold = self.data.folds[0]
        self.background, self.subjects = fold.train[:BACKGROUND], fold.validation[:subjects]
        self.stock = StockEnsemble(self.network).to(device)

    def dense(self, rows):
        by_month, static = (
            torch.tensor(each[rows], device=self.device) for each in (self.data.by_month, self.data.static)
        )
        return by_month.mT, static

    def by_iatro(self, draws):
        explainer = Explainer(self.network, self.data.inputs.take(self.background), draws)
        pieces = explainer.explain(self.data.inputs.take(self.subjects), range(len(self.subjects)))
        return np.concatenate([_flat(each.monthly, each.static) for each in pieces])

    def by_captum(self):
        from captum.attr import GradientShap

        method, background, rows = GradientShap(self.stock), self.dense(self.background), []
        np.random.seed(1)  # noqa: NPY002 - Captum draws from NumPy's global generator
        at_once = _POINTS_A_PASS // DRAWS * (1 if self.device == CPU else 20)
        # cuDNN refuses a backward pass in eval mode.
        with seeded(1), torch.backends.cudnn.flags(enabled=False):
            for few in np.split(self.subjects, range(at_once, len(self.subjects), at_once)):
                outputs = [method.attribute(self.dense(few), background, DRAWS, target=k) for k in range(9)]
                rows.append(
                    _flat(*(torch.stack(each, 1).cpu().numpy() for each in zip(*outputs, strict=True)))
                )
        return np.concatenate(rows)

    def by_shap(self):
        import shap

        explainer = shap.GradientExplainer(self.stock, list(self.dense(self.background)), batch_size=DRAWS)
        values = explainer.shap_values(list(self.dense(self.subjects)), DRAWS, rseed=1)
        return _flat(*(np.moveaxis(each, -1, 1) for each in values))

    def reference(self, sweeps):
        """By autograd on the stock layers: every background subject `sweeps` times, spread along the path."""
        starts = [each.repeat_interleave(sweeps, 0) for each in self.dense(self.background)]
        with seeded(2):
            strata = torch.stack([torch.randperm(len(self.background))] * sweeps, 1) + 0.5
            along = (
                ((strata / len(self.background) + torch.arange(sweeps)) / sweeps).flatten().to(self.device)
            )
        pieces = list(zip(*(each.split(_POINTS_A_PASS) for each in (along, *starts)), strict=True))
        with torch.backends.cudnn.flags(enabled=False):
            sums = [sum(self._summed(self.dense([row]), *piece) for piece in pieces) for row in self.subjects]
        return np.array(sums) / len(along)

    def _summed(self, ends, along, *starts):
        shares = along[:, None, None], along[:, None]
        points = [torch.lerp(*each).requires_grad_() for each in zip(starts, ends, shares, strict=True)]
        distances = [end - start for start, end in zip(starts, ends, strict=True)]
        values = []
        for output in self.stock(*points).sum(0):
            slopes = torch.autograd.grad(output, points, retain_graph=True)
            values.append(
                torch.cat([(a * b).sum(0).flatten() for a, b in zip(slopes, distances, strict=True)])
            )
        return torch.stack(values).cpu().numpy()


def _flat(monthly, static):
    return np.concatenate([monthly.reshape(*static.shape[:2], -1), static], axis=2)


def compare(case, peers, sweeps, repeats=3):
    """`peers` gives each name's method and goal."""
    reference = case.reference(sweeps)

    def error(run):
        return np.linalg.norm(run.answer - reference) / np.linalg.norm(reference)

    ours = {draws: measure(partial(case.by_iatro, draws), repeats) for draws in (*FEWER_DRAWS, DRAWS)}
    for name, (method, goal) in peers.items():
        peer = measure(method)
        agreed(f"{name} and the reference", error(peer), 0.5)
        agreed("iatro and the reference", error(ours[DRAWS]), error(peer))
        fewest = min(draws for draws, run in ours.items() if error(run) <= error(peer))
        for draws in sorted({fewest, DRAWS}):
            work = f"Expected gradients, {len(case.subjects)} subjects, iatro at {draws} draws"
            errors = f"error {error(ours[draws]):.3f} against {error(peer):.3f}"
            report(work, ours[draws], name, peer, goal if draws == fewest else None, errors)


def main():
    quick = is_quick(__doc__)
    for peer in ("captum.attr", "shap"):
        import_module(peer)  # so that loading it is not timed
    case = Case(10, 3200, epochs=10) if quick else Case(100, 20_000, epochs=10)
    peers = {"GradientShap": (case.by_captum, 15), "shap.GradientExplainer": (case.by_shap, 80)}
    compare(case, peers, sweeps=1 if quick else 4)


if __name__ == "__main__":
    main()
