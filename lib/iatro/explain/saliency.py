"""Which visits a network's output is most sensitive to."""

import numpy as np
import torch

from iatro.models.samples import Samples
from iatro.models.visit_network import VisitNetwork, one_thread, tensors
from iatro.stats.metrics import Floats


@one_thread()
def temporal_saliency(network: VisitNetwork, samples: Samples) -> Floats:
    """Shaped (rows, visits): the mean over features of |d log odds / d feature|, a standard deviation as
    the unit. NaN at visits that the network did not see.
    """
    visits, observed = tensors(samples, network.scaler)
    visits.requires_grad_()
    (gradients,) = torch.autograd.grad(network.module(visits, observed).sum(), visits)
    saliency = gradients.abs().mean(-1).double().numpy() * np.abs(network.calibration.slopes)
    return np.where(samples.observed, saliency, np.nan)
