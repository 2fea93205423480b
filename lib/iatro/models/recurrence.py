"""A bidirectional GRU and its derivative, for every replica and both directions at once.

A network this small spends its time on calls and on memory, not on arithmetic. So a step is one matrix
product, the subjects are the last, contiguous axis, and the derivative is written out. It also takes several
outputs in one pass, which expected gradients need.

On a CPU tanh costs three sigmoids, and tanh(x) = 2 sigmoid(2x) - 1. So the loop keeps (state + 1) / 2, and
`joined` moves the constants into the weights. The function is still `nn.GRU`'s.

Axes: T months, R replicas, B subjects, E embedding, H hidden units, K outputs.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad

# The four blocks of a step's product. The month feeds the first three, and the state the last three.
_NEW, _RESET, _UPDATE, _CARRIED = range(4)


def joined(input_weight: Tensor, input_bias: Tensor, hidden_weight: Tensor, hidden_bias: Tensor) -> Tensor:
    """From `nn.GRU`'s weights, each (R, 2, 3H, columns), to one on [month, state, 1]: (2R, 4H, E + H + 1)."""
    size = hidden_weight.shape[-1]
    on_month = torch.cat([input_weight, input_bias], -1)
    on_state = torch.cat([2 * hidden_weight, hidden_bias - hidden_weight.sum(-1, keepdim=True)], -1)
    month_gates, new = torch.split(on_month, 2 * size, 2)
    state_gates, carried = torch.split(on_state, 2 * size, 2)
    month, month_bias = pad(torch.cat([2 * new, month_gates], 2), (0, 0, 0, size)).tensor_split([-1], -1)
    state, state_bias = pad(torch.cat([state_gates, 2 * carried], 2), (0, 0, size, 0)).tensor_split([-1], -1)
    return torch.cat([month, state, month_bias + state_bias], -1).transpose(0, 1).flatten(0, 1)


def read_states(months: Tensor, weight: Tensor, shares: Tensor | None) -> Tensor:
    """From (T, R, B, E) to each direction's state, (2, R, H, B).

    That is its state after its own last month, or with `shares`, (T, 2R, H, 1), their mean over its steps.
    """
    states: Tensor = _Recurrence.apply(months, weight, shares)
    return states


class Trace:
    """One pass over the months, with what its derivative needs. Use it outside autograd."""

    def __init__(self, months: Tensor, weight: Tensor, shares: Tensor | None) -> None:
        length, self.replicas, subjects, self.width = months.shape
        self.weight, self.shares = weight, shares
        self.operands = months.new_empty(length + 1, 2 * self.replicas, weight.shape[2], subjects)
        self.states = self.operands[:, :, self.width : -1]
        onward, backward = self.operands[:-1, :, : self.width].chunk(2, dim=1)
        backward.copy_(onward.copy_(months.mT).flip(0))
        self.states[0], self.operands[:, :, -1] = 0.5, 1
        self.blocks = months.new_empty(length, 2 * self.replicas, 4, weight.shape[1] // 4, subjects)
        self._advance()

    def read(self) -> Tensor:
        state = self.states[-1] if self.shares is None else (self.shares * self.states[1:]).sum(0)
        return torch.unflatten(2 * state - 1, 0, (2, self.replicas))

    def _advance(self) -> None:
        blocks, states = self.blocks, self.states.unbind()
        views = self.operands[:-1], blocks.flatten(2, 3), blocks[:, :, _RESET:_CARRIED], *blocks.unbind(2)
        for step, (operand, product, gates, new, reset, update, carried) in enumerate(
            zip(*views, strict=True)
        ):
            torch.bmm(self.weight, operand, out=product)
            gates.sigmoid_()
            new.addcmul_(reset, carried).sigmoid_()
            torch.lerp(new, states[step], update, out=states[step + 1])

    def pull_back(self, read: Tensor, to_weight: Tensor | None = None) -> Tensor:
        """From slopes at what was read, (2, R, H, K, B), to slopes at the months, (T, R, K x B, E).

        For one output, the slope at the weight's transpose is added to `to_weight`. A trace serves once.
        """
        length, (_, replicas, size, outputs, subjects) = len(self.blocks), read.shape
        to_months = read.new_empty(length, replicas, outputs * subjects, self.width)
        doubled = (2 * read).flatten(0, 1).contiguous()
        state = doubled if self.shares is None else torch.zeros_like(doubled)
        product = read.new_empty(2 * replicas, 4, size, outputs, subjects)
        flat = product.view(2 * replicas, 4 * size, -1)
        from_state = self.weight[:, size:, self.width : -1].mT, flat[:, size:]
        halves = flat[:, : 3 * size].mT.chunk(2), self.weight[:, : 3 * size, : self.width].chunk(2)
        from_month = list(zip(*halves, strict=True))
        kept, local = self._local_slopes()
        months, seen = to_months.unbind(), set()
        wide_state, flat_state, turned = state.unsqueeze(1), state.flatten(2), flat.mT
        operands = self.operands.unbind()
        for step in reversed(range(length)):
            if self.shares is not None:
                state.addcmul_(self.shares[step, ..., None], doubled)
            torch.mul(local[step], wide_state, out=product)
            state.mul_(kept[step])
            flat_state.baddbmm_(*from_state)
            for month, direction in zip((step, length - 1 - step), from_month, strict=True):
                months[month].baddbmm_(*direction, beta=int(month in seen))
                seen.add(month)
            if to_weight is not None:
                to_weight.baddbmm_(operands[step], turned)
        return to_months

    def _local_slopes(self) -> tuple[tuple[Tensor, ...], tuple[Tensor, ...]]:
        """Of the state after each step: in the state before it, and in each block, which they overwrite."""
        new, reset, update, carried = self.blocks.unbind(2)
        kept, renewed = update.clone(), 1 - update
        # after - new = update x (before - new), so this is (before - new) x update x (1 - update).
        torch.sub(self.states[1:], new, out=update).mul_(renewed)
        new.addcmul_(new, new, value=-1).mul_(renewed)
        through_reset = torch.mul(new, carried, out=renewed)
        torch.mul(new, reset, out=carried)
        reset.addcmul_(reset, reset, value=-1).mul_(through_reset)
        return kept.unsqueeze(-2).unbind(), self.blocks.unsqueeze(-2).unbind()


class _Recurrence(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, months: Tensor, weight: Tensor, shares: Tensor | None) -> Tensor:
        ctx.trace = trace = Trace(months, weight, shares)
        return trace.read()

    @staticmethod
    def backward(ctx: Any, *slopes: Tensor) -> tuple[Tensor, Tensor, Tensor | None]:
        trace, ctx.trace = ctx.trace, None
        if trace is None:
            raise RuntimeError("the biGRU's graph can be differentiated only once")
        to_weight = trace.weight.new_zeros(trace.weight.mT.shape)
        to_shares = None
        if trace.shares is not None:
            to_shares = 2 * (trace.states[1:] * slopes[0].flatten(0, 1)).sum(-1, keepdim=True)
        return trace.pull_back(slopes[0].unsqueeze(-2), to_weight), to_weight.mT, to_shares
