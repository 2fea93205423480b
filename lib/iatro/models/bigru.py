"""The biGRU: several replicas side by side, split into its linear embedding and the rest.

Axes: T months, R replicas, B subjects, M courses, E embedding, S static inputs, K outputs.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn

from iatro.design.inputs import Inputs
from iatro.models.devices import rows_of
from iatro.models.recurrence import Trace, joined, read_states
from iatro.models.training import logits_of

# Adam moves a weight by about one learning rate a step, too little to single out recent months in a fit.
_TILT_GAIN = 20.0
# A month at an end of the window reaches fewer states, so a pooled GRU starts with a short memory.
_SHORT_MEMORY = 2.0


@dataclass(frozen=True)
class Architecture:
    monthly_features: int
    static_features: int
    outputs: int
    hidden_size: int
    replicas: int = 1
    embedding_size: int = 32
    head_sizes: tuple[int, ...] = (32, 20)
    dropout: float = 0.1
    pooled_months: int = 0  # the head reads a learnt mean of this many states; with 0, the final ones


class Batch(NamedTuple):
    courses: Tensor  # (R, B, M, T)
    features: Tensor  # (R, B, M)
    static: Tensor  # (R, B, S)


class DeviceInputs:
    """`Inputs`, kept on the device for the whole of a fit."""

    def __init__(self, inputs: Inputs, device: torch.device) -> None:
        self.slots, self.courses, self.features, self.static = (
            torch.tensor(array, device=device)
            for array in (inputs.slots, inputs.courses, inputs.course_features, inputs.static)
        )

    def __getitem__(self, rows: Tensor) -> Batch:
        slots = rows_of(self.slots, rows)
        if slots.is_cpu:  # on a GPU, waiting to learn the width would cost more than the padding
            slots = slots[..., : max(1, int(slots.amax((0, 1)).count_nonzero()))]
        return Batch(rows_of(self.courses, slots), rows_of(self.features, slots), rows_of(self.static, rows))


class BiGru(nn.Module):
    """Its initial weights are drawn as those of torch's own layers are."""

    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self.shape = shape
        replicas, hidden, embedding = shape.replicas, shape.hidden_size, shape.embedding_size
        self.embedding = _drawn(shape.monthly_features, replicas, shape.monthly_features, embedding)
        self.embedding_bias = _drawn(shape.monthly_features, replicas, 1, embedding)
        self.gru = nn.ParameterList(
            _drawn(hidden, replicas, 2, 3 * hidden, columns) for columns in (embedding, 1, hidden, 1)
        )
        layers = list(pairwise((2 * hidden + shape.static_features, *shape.head_sizes, shape.outputs)))
        self.head = nn.ParameterList(_drawn(before, replicas, before, after) for before, after in layers)
        self.head_biases = nn.ParameterList(_drawn(before, replicas, 1, after) for before, after in layers)
        self.tilt = None
        if shape.pooled_months:
            self.tilt = nn.Parameter(torch.zeros(replicas, 2, hidden, 1))
            self.gru[1].data[:, :, hidden : 2 * hidden] -= _SHORT_MEMORY  # the update gate's bias

    @property
    def parameters_per_replica(self) -> int:
        return sum(weight[0].numel() for weight in self.parameters())

    def forward(self, batch: Batch) -> Tensor:
        """Logits, (R, B, K)."""
        states = read_states(self._activate(self.embed(batch)), joined(*self.gru), self._month_shares())
        return self._head(_beside(states, batch.static))

    def embedding_of(self, features: Tensor) -> Tensor:
        """From (R, B, M) features to their rows of the embedding, (R, B, M, E)."""
        first = torch.arange(self.shape.replicas, device=features.device) * self.shape.monthly_features
        return rows_of(self.embedding.flatten(0, 1), features + first[:, None, None])

    def embed(self, batch: Batch) -> Tensor:
        """(R, B, T, E). Linear, so a point between two subjects can be found after it."""
        return batch.courses.mT @ self.embedding_of(batch.features)

    @torch.no_grad()
    def slopes(self, embedded: Tensor, static: Tensor) -> tuple[Tensor, Tensor]:
        """Of every probability at once: in `embedded`, (R, B, T, K, E), and in `static`, (R, B, K, S)."""
        replicas, subjects, length, size = embedded.shape
        outputs, hidden = self.shape.outputs, self.shape.hidden_size
        months = self._activate(embedded)
        trace = Trace(months, joined(*self.gru), self._month_shares())
        head = self._head_slopes(_beside(trace.read(), static))
        read = torch.unflatten(head[..., : 2 * hidden], -1, (2, hidden)).permute(3, 0, 4, 1, 2)
        to_months = trace.pull_back(read).view(length, replicas, outputs, subjects, size)
        to_embedded = embedded.new_empty(replicas, subjects, length, outputs, size)
        torch.mul(to_months, months.sign().unsqueeze(2), out=to_embedded.permute(2, 0, 3, 1, 4))
        return to_embedded, head[..., 2 * hidden :].transpose(1, 2)

    def probabilities(self, inputs: DeviceInputs, rows: Tensor) -> Tensor:
        """The replicas' mean for each of the rows, (rows, K)."""
        logits = logits_of(lambda piece: self(inputs[piece]), rows.expand(self.shape.replicas, -1))
        return logits.sigmoid().mean(0)

    def _month_shares(self) -> Tensor | None:
        """(T, 2R, H, 1): each step's share in each hidden unit's mean, which starts even and can only tilt.

        Free shares would drift to the middle months, whose doses are the most like all the others.
        """
        if self.tilt is None:
            return None
        steps = torch.linspace(-1, 1, self.shape.pooled_months, device=self.tilt.device)
        shares = (_TILT_GAIN * self.tilt * steps).softmax(-1)
        return shares.permute(3, 1, 0, 2).flatten(1, 2).unsqueeze(-1)

    def _activate(self, embedded: Tensor) -> Tensor:
        return (embedded + self.embedding_bias[:, None]).relu_().permute(2, 0, 1, 3)

    def _head(self, values: Tensor) -> Tensor:
        for layer, (weight, bias) in enumerate(zip(self.head, self.head_biases, strict=True)):
            if layer:
                values = nn.functional.dropout(values.relu(), self.shape.dropout, self.training)
            values = torch.baddbmm(bias, values, weight)
        return values

    def _head_slopes(self, values: Tensor) -> Tensor:
        """(R, K, B, inputs of the head): each output is differentiated on its own copy of the subjects."""
        outputs = self.shape.outputs
        with torch.enable_grad():
            copies = values.repeat(1, outputs, 1).requires_grad_()
            own = torch.unflatten(self._head(copies), 1, (outputs, -1)).diagonal(dim1=1, dim2=3)
            return torch.unflatten(torch.autograd.grad(own.sigmoid().sum(), copies)[0], 1, (outputs, -1))


def _beside(states: Tensor, static: Tensor) -> Tensor:
    return torch.cat([states[0].mT, states[1].mT, static], dim=-1)


def _drawn(fan_in: int, *shape: int) -> nn.Parameter:
    return nn.Parameter(torch.empty(shape).uniform_(-(fan_in**-0.5), fan_in**-0.5))
