"""An LSTM over visits, read at the last one observed."""

import torch
from torch import Tensor, nn

from iatro.models.layers import Classifier


class LSTM(nn.Module):
    def __init__(self, features: int, width: int, dropout: float) -> None:
        super().__init__()
        self.recurrence = nn.LSTM(features, width, batch_first=True)
        self.head = Classifier(width, dropout)

    def forward(self, visits: Tensor, observed: Tensor) -> Tensor:
        """Log odds. The visits that count come first, as they do for the TCN."""
        states, _ = self.recurrence(visits.where(observed.unsqueeze(-1), 0.0))
        return self.head.forward(states[torch.arange(len(visits)), observed.sum(1) - 1])
