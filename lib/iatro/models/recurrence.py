"""A bidirectional GRU and its derivative, for every replica and both directions at once.

A network this small spends its time on calls and on memory, not on arithmetic. So a step is one matrix
product, the subjects are the last, contiguous axis, and the derivative is written out on buffers that stay in
the cache. It also takes several outputs in one pass, which expected gradients need.

Axes: T months, R replicas, B subjects, E embedding, H hidden units, K outputs.
"""

from typing import Any

import torch
from torch import Tensor

# The four blocks of a step's product. The month feeds the first three, and the state the last three.
_NEW, _RESET, _UPDATE, _CARRIED = range(4)


def joined(input_weight: Tensor, input_bias: Tensor, hidden_weight: Tensor, hidden_bias: Tensor) -> Tensor:
    """`nn.GRU`'s weights, each (R, 2, 3H, columns), as one matrix on [month, state, 1]: (2R, 4H, E + H + 1)."""
    size = hidden_weight.shape[-1]

    def on_month(weight: Tensor) -> Tensor:
        return torch.nn.functional.pad(weight.roll(size, dims=2), (0, 0, 0, size))

    def on_state(weight: Tensor) -> Tensor:
        return torch.nn.functional.pad(weight, (0, 0, size, 0))

    columns = on_month(input_weight), on_state(hidden_weight), on_month(input_bias) + on_state(hidden_bias)
    return torch.cat(columns, dim=-1).transpose(0, 1).flatten(0, 1)


def final_states(months: Tensor, weight: Tensor) -> Tensor:
    """From (T, R, B, E) to each direction's state after its own last month, (2, R, H, B)."""
    states: Tensor = _Recurrence.apply(months, weight)  # type: ignore[no-untyped-call]
    return states


class Trace:
    """One pass over the months, with what its derivative needs. Use it outside autograd."""

    def __init__(self, months: Tensor, weight: Tensor) -> None:
        length, replicas, subjects, self.width = months.shape
        size = weight.shape[1] // 4
        self.weight = weight
        self.operands = months.new_empty(length + 1, 2 * replicas, weight.shape[2], subjects)
        self.states = self.operands[:, :, self.width : -1]
        onward, backward = self.operands[:-1, :, : self.width].chunk(2, dim=1)
        onward.copy_(months.mT)
        for step, month in zip(backward, reversed(onward.unbind()), strict=True):
            step.copy_(month)
        self.states[0], self.operands[:, :, -1] = 0, 1
        self.blocks = months.new_empty(length, 2 * replicas, 4, size, subjects)
        self._advance()
        self.final = self.states[-1].unflatten(0, (2, replicas))

    def _advance(self) -> None:
        blocks, states = self.blocks, self.states.unbind()
        steps = zip(self.operands, blocks.flatten(2, 3), blocks[:, :, _RESET:_CARRIED], *blocks.unbind(2), strict=False)
        for step, (operand, product, gates, new, reset, update, carried) in enumerate(steps):
            torch.bmm(self.weight, operand, out=product)
            gates.sigmoid_()
            # tanh is several times slower on a strided view than on a contiguous copy.
            new.copy_(torch.addcmul(new, reset, carried).tanh_())
            torch.lerp(new, states[step], update, out=states[step + 1])

    def pull_back(self, final: Tensor, to_weight: Tensor | None = None) -> Tensor:
        """From slopes at the final states, (2, R, H, K, B), to slopes at the months, (T, R, K x B, E).

        For one output, the slope at the weight is added to `to_weight`.
        """
        length, (_, replicas, size, outputs, subjects) = len(self.blocks), final.shape
        to_months = final.new_empty(length, replicas, outputs * subjects, self.width)
        state = final.flatten(0, 1).clone(memory_format=torch.contiguous_format)
        local = torch.empty_like(self.blocks[0])
        product = final.new_empty(2 * replicas, 4, size, outputs, subjects)
        flat, flat_state = product.view(2 * replicas, 4 * size, -1), state.flatten(2)
        from_state = self.weight[:, size:, self.width : -1].mT, flat[:, size:]
        from_month = list(zip(flat[:, : 3 * size].mT.chunk(2), self.weight[:, : 3 * size, : self.width].chunk(2), strict=True))
        factors, slopes = (local.unsqueeze(3), state.unsqueeze(1)), local.unbind(1)
        months, seen = to_months.unbind(), set()
        steps = zip(self.operands.mT, self.blocks[:, :, _UPDATE, :, None], self.states[1:], *self.blocks.unbind(2), strict=False)
        for step, (operand, kept, *values) in reversed(list(enumerate(steps))):
            _local_slopes(*values, out=slopes)
            torch.mul(*factors, out=product)
            state.mul_(kept)
            flat_state.baddbmm_(*from_state)
            for month, direction in zip((step, length - 1 - step), from_month, strict=True):
                months[month].baddbmm_(*direction, beta=int(month in seen))
                seen.add(month)
            if to_weight is not None:
                to_weight.baddbmm_(flat, operand)
        return to_months


def _local_slopes(
    after: Tensor, new: Tensor, reset: Tensor, update: Tensor, carried: Tensor, out: tuple[Tensor, ...]
) -> None:
    """Of the state after a step, in each block of its product."""
    to_new, to_reset, to_update, to_carried = out
    renewed = 1 - update
    # after - new = update x (state - new), so this is (state - new) x update x (1 - update).
    torch.sub(after, new, out=to_update).mul_(renewed)
    torch.addcmul(renewed, renewed * new, new, value=-1, out=to_new)
    torch.mul(to_new, reset, out=to_carried)
    torch.mul(to_carried, carried, out=to_reset).addcmul_(to_reset, reset, value=-1)


class _Recurrence(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, months: Tensor, weight: Tensor) -> Tensor:
        ctx.trace = trace = Trace(months, weight)
        return trace.final.clone()

    @staticmethod
    def backward(ctx: Any, *slopes: Tensor) -> tuple[Tensor, Tensor]:
        to_weight = ctx.trace.weight.new_zeros(ctx.trace.weight.shape)
        return ctx.trace.pull_back(slopes[0].unsqueeze(-2), to_weight), to_weight
