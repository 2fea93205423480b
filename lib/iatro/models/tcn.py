"""A temporal convolutional network: residual blocks of causal, dilated convolutions, pooled over visits."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from iatro.models.layers import Classifier, QuickDropout
from iatro.models.recipes import KERNEL


class CausalConvolution(nn.Linear):
    """Over (visits, patients, channels). The weight holds the taps side by side, the current visit's first.

    With visits first, each tap is one matrix product on a slice, and no padding is ever multiplied.
    """

    def __init__(self, inputs: int, outputs: int, dilation: int) -> None:
        super().__init__(KERNEL * inputs, outputs)
        self.dilation = dilation

    def forward(self, input: Tensor) -> Tensor:
        visits, patients, channels = input.shape
        rows = input.reshape(-1, channels)
        current, *earlier = self.weight.chunk(KERNEL, dim=1)
        total = nn.functional.linear(rows, current, self.bias)
        for lag, tap in zip(range(self.dilation, visits, self.dilation), earlier, strict=False):
            total[lag * patients :].addmm_(rows[: -lag * patients], tap.T)
        return total.view(visits, patients, -1)


class ResidualBlock(nn.Module):
    def __init__(self, inputs: int, width: int, dilation: int, dropout: float) -> None:
        super().__init__()

        def layer(channels: int) -> list[nn.Module]:
            convolution = CausalConvolution(channels, width, dilation)
            return [convolution, nn.LayerNorm(width), nn.GELU(), QuickDropout(dropout)]

        self.layers = nn.Sequential(*layer(inputs), *layer(width))
        self.shortcut = nn.Identity() if inputs == width else nn.Linear(inputs, width)

    def forward(self, visits: Tensor) -> Tensor:
        return torch.add(self.layers(visits), self.shortcut(visits))


class TCN(nn.Module):
    def __init__(self, features: int, width: int, dilations: Sequence[int], dropout: float) -> None:
        super().__init__()
        inputs = [features] + [width] * (len(dilations) - 1)
        self.blocks = nn.Sequential(
            *(
                ResidualBlock(n, width, dilation, dropout)
                for n, dilation in zip(inputs, dilations, strict=True)
            )
        )
        self.head = Classifier(width, dropout)

    def forward(self, visits: Tensor, observed: Tensor) -> Tensor:
        """Log odds, from values (patients, visits, features) and which visits count (patients, visits)."""
        counts = observed.T.unsqueeze(-1)
        hidden = self.blocks(visits.transpose(0, 1).where(counts, 0.0).contiguous())
        return self.head.forward((hidden * counts).sum(0) / counts.sum(0))
