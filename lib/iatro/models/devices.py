"""Where a network runs, and what makes one this small fast and repeatable on a GPU."""

from collections.abc import Callable

import torch
from torch import Tensor


def best_device(gpu: int | None = None) -> torch.device:
    if not torch.cuda.is_available():
        return torch.device("cpu")
    return torch.device("cuda" if gpu is None else f"cuda:{gpu}")


def rows_of(table: Tensor, rows: Tensor) -> Tensor:
    """`table[rows]`, several times faster, and with a gradient that is summed in a fixed order."""
    if table.is_cuda and table.requires_grad:
        return torch.nn.functional.embedding(rows, table)
    return table.index_select(0, rows.flatten()).view(*rows.shape, *table.shape[1:])


def with_rows_added(table: Tensor, rows: Tensor, values: Tensor) -> Tensor:
    """In a fixed order. On a GPU, `index_add` takes the values as its threads happen to come."""
    if table.is_cuda:
        return table.index_put((rows,), values, accumulate=True)
    return table.index_add(0, rows, values)


class Replayed:
    """A step whose hundreds of tiny kernels are launched as one CUDA graph. On a CPU, just the step.

    The step must do the same work for every input of one shape, and never wait for a value.
    """

    def __init__(self, step: Callable[[Tensor], Tensor]) -> None:
        self.step = step
        self.rehearsed: set[torch.Size] = set()
        self.graphs: dict[torch.Size, tuple[torch.cuda.CUDAGraph, Tensor, Tensor]] = {}

    def __call__(self, given: Tensor) -> Tensor:
        # What a first call sets up, such as Adam's moments, must not be set up again at each replay.
        if not given.is_cuda or given.shape not in self.rehearsed:
            self.rehearsed.add(given.shape)
            return self.step(given)
        if given.shape not in self.graphs:
            graph, source = torch.cuda.CUDAGraph(), given.clone()
            with torch.cuda.graph(graph):
                self.graphs[given.shape] = graph, source, self.step(source)
        graph, source, result = self.graphs[given.shape]
        source.copy_(given)
        graph.replay()
        return result.clone()
