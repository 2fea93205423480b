"""Layers that the TCN and the LSTM share."""

import torch
from torch import Tensor, nn


class QuickDropout(nn.Dropout):
    """Dropout that cuts each 64-bit draw into four. With `nn.Dropout`, drawing took most of a TCN step."""

    def forward(self, input: Tensor) -> Tensor:
        if not self.training:
            return input
        words = torch.empty(input.numel() // 4 + 1, dtype=torch.int64, device=input.device)
        draws = words.random_(-(2**63), None).view(torch.int16)[: input.numel()].view(input.shape)
        kept = draws.to(input.dtype).ge_((self.p - 0.5) * 2**16)
        return input * kept.div_(1 - self.p)


class Classifier(nn.Module):
    """From an embedding to two class scores, returned as log odds, whose sigmoid is their softmax."""

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(width, width // 2), nn.GELU(), QuickDropout(dropout), nn.Linear(width // 2, 2)
        )

    def forward(self, embedding: Tensor) -> Tensor:
        return torch.diff(self.layers(embedding)).squeeze(-1)
