"""A bidirectional GRU and its derivative, for every replica and both directions at once.

A network this small spends its time on calls, not on arithmetic. So the subjects are the last, contiguous
axis, and the derivative is written out: five calls a month where autograd makes dozens. It also takes
several outputs in one pass, which expected gradients need.

Axes: T months, R replicas, B subjects, E embedding, H hidden units, K outputs. Gates are in torch's order:
reset, update, new.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor


class Weights(NamedTuple):
    input: Tensor  # (2, R, 3H, E)
    input_bias: Tensor  # (2, R, 3H, 1)
    hidden: Tensor  # (2, R, 3H, H)
    hidden_bias: Tensor  # (2, R, 3H, 1)


def final_states(months: Tensor, weights: Weights) -> Tensor:
    """From (T, R, B, E) to each direction's state after its own last month, (2, R, H, B)."""
    states: Tensor = _Recurrence.apply(months, *weights)  # type: ignore[no-untyped-call]
    return states


class Trace:
    """One pass over the months, with what its derivative needs. Use it outside autograd."""

    def __init__(self, months: Tensor, weights: Weights) -> None:
        length, replicas, subjects, _ = months.shape
        size = weights.hidden.shape[-1]
        self.months, self.weights = months.flatten(0, 1), weights
        self.input_weights = weights.input.repeat(1, length, 1, 1)
        inputs = months.new_empty(2, length, replicas, 3, size, subjects)
        biases = weights.input_bias.repeat(1, length, 1, 1)
        for out, bias, weight in zip(inputs, biases, self.input_weights, strict=True):
            torch.baddbmm(bias, weight, self.months.mT, out=out.view(-1, 3 * size, subjects))
        # From here on the first axis is the step, and the two directions are at different months.
        self.gates = months.new_empty(length, 2, replicas, 3, size, subjects)
        self.new = months.new_empty(length, 2, replicas, size, subjects)
        self.states = months.new_empty(length + 1, 2, replicas, size, subjects)
        self.states[0] = 0
        self._advance(inputs)

    def _advance(self, inputs: Tensor) -> None:
        weight, bias = self.weights.hidden.flatten(0, 1), self.weights.hidden_bias.flatten(0, 1)
        steps = zip(
            _by_step(inputs[:, :, :, :2]),
            _by_step(inputs[:, :, :, 2]),
            self.states[:-1].flatten(1, 2),
            self.gates.flatten(3, 4).flatten(1, 2),
            self.gates[:, :, :, :2],
            *self.gates.unbind(3),
            self.new,
            self.states[:-1],
            self.states[1:],
            strict=True,
        )
        for to_gates, to_new, flat_state, flat, both, reset, update, carried, new, state, after in steps:
            torch.baddbmm(bias, weight, flat_state, out=flat)
            both.add_(to_gates).sigmoid_()
            torch.addcmul(to_new, reset, carried, out=new).tanh_()
            torch.lerp(new, state, update, out=after)

    def pull_back(self, final: Tensor) -> tuple[Tensor, Tensor]:
        """From slopes at the final states, (2, R, H, K, B), to slopes at the gates.

        The input side is by month, (2, T x R, 3H, K x B); the hidden side by step, (T, 2R, 3H, K x B).
        """
        length, (_, replicas, size, outputs, subjects) = len(self.new), final.shape
        to_gates, to_new = self._local_slopes()
        inputs = final.new_empty(2, length, replicas, 3, size, outputs, subjects)
        hidden = final.new_empty(length, 2, replicas, 3, size, outputs, subjects)
        flat_hidden = hidden.view(length, 2 * replicas, 3 * size, -1)
        state = final.clone(memory_format=torch.contiguous_format)
        wide_state, flat_state = state.unsqueeze(2), state.view(2 * replicas, size, -1)
        weight = self.weights.hidden.flatten(0, 1).mT
        steps = zip(
            to_gates.unsqueeze(-2),
            to_new.unsqueeze(-2),
            self.gates[:, :, :, 1].unsqueeze(-2),
            hidden,
            hidden[:, :, :, :2],
            flat_hidden,
            _by_step(inputs[:, :, :, :2]),
            _by_step(inputs[:, :, :, 2]),
            strict=True,
        )
        for gate_slopes, new_slope, update, gates, both, flat, input_both, input_new in reversed(list(steps)):
            torch.mul(gate_slopes, wide_state, out=gates)
            input_both.copy_(both)
            torch.mul(new_slope, state, out=input_new)
            state.mul_(update)
            flat_state.baddbmm_(weight, flat)
        return inputs.view(2, length * replicas, 3 * size, -1), flat_hidden

    def _local_slopes(self) -> tuple[Tensor, Tensor]:
        """Of each step's state: in the hidden side of the three gates, and in the input side of `new`."""
        reset, update, carried = self.gates.unbind(3)
        slopes = torch.empty_like(self.gates)
        to_reset, to_update, to_carried = slopes.unbind(3)
        to_new = 1 - update
        # after - new = update x (state - new), so this is (state - new) x update x (1 - update).
        torch.sub(self.states[1:], self.new, out=to_update).mul_(to_new)
        torch.ops.aten.tanh_backward(to_new, self.new, grad_input=to_new)
        torch.mul(to_new, reset, out=to_carried)
        torch.mul(to_carried, carried, out=to_reset).addcmul_(to_reset, reset, value=-1)
        return slopes, to_new

    def to_months(self, inputs: Tensor) -> Tensor:
        """From slopes at the gates' input side to slopes at the months, (T x R, K x B, E)."""
        return torch.bmm(inputs[0].mT, self.input_weights[0]).baddbmm_(inputs[1].mT, self.input_weights[1])

    def to_weights(self, inputs: Tensor, hidden: Tensor) -> Weights:
        """For one output."""
        length = len(self.new)
        by_month = torch.stack([side @ self.months for side in inputs])
        return Weights(
            by_month.unflatten(1, (length, -1)).sum(1),
            inputs.sum(-1, keepdim=True).unflatten(1, (length, -1)).sum(1),
            (hidden @ self.states[:-1].flatten(1, 2).mT).sum(0).unflatten(0, (2, -1)),
            hidden.sum(-1, keepdim=True).sum(0).unflatten(0, (2, -1)),
        )


def _by_step(by_month: Tensor) -> list[Tensor]:
    """Views of (2, T, ...) that pair one direction's month t with the other's month T - 1 - t."""
    length = by_month.shape[1]
    both = by_month.view(2 * length, *by_month.shape[2:])
    return [both[step : 2 * length - step : 2 * (length - step) - 1] for step in range(length)]


class _Recurrence(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, months: Tensor, *weights: Tensor) -> Tensor:
        ctx.trace = trace = Trace(months, Weights(*weights))
        return trace.states[-1].clone()

    @staticmethod
    def backward(ctx: Any, *slopes: Tensor) -> tuple[Tensor, ...]:
        trace: Trace = ctx.trace
        inputs, hidden = trace.pull_back(slopes[0].unsqueeze(-2))
        return trace.to_months(inputs).unflatten(0, (len(trace.new), -1)), *trace.to_weights(inputs, hidden)
