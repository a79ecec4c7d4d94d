"""From nodes to graphs. Each maps [nodes, hidden] and a batch to [graphs, hidden]."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch_geometric.nn import aggr, global_add_pool

from lrgnn.data.batching import Batch
from lrgnn.nn.functional import segment_max
from lrgnn.nn.norm import BatchNorm

_SORT_NODES, _SORT_KERNEL = 10, 5


def pool_sum(x: Tensor, batch: Batch) -> Tensor:
    return global_add_pool(x, batch.graph_of_node, len(batch))


def pool_mean(x: Tensor, batch: Batch) -> Tensor:
    return pool_sum(x, batch) / batch.sizes.unsqueeze(1)


def pool_max(x: Tensor, batch: Batch) -> Tensor:
    return segment_max(x, batch.graph_of_node, len(batch))


def pool_top(x: Tensor, batch: Batch, count: int) -> Tensor:
    """Each graph's top nodes by their last channel, zero-padded: [graphs, count, width].

    PyG's SortAggregation pads every graph to the largest, and breaks the ties that ReLU makes by
    node order. Here the sum of the channels breaks them.
    """
    order = x.detach().sum(1).argsort(descending=True)
    order = order[x.detach()[order, -1].argsort(descending=True, stable=True)]
    order = order[batch.graph_of_node[order].argsort(stable=True)]
    ranks = torch.arange(count, device=x.device)
    places = (batch.node_starts.unsqueeze(1) + ranks).clamp(max=len(x) - 1)
    top = x.index_select(0, order[places].flatten()).view(len(batch), count, -1)
    return top * (ranks < batch.sizes.unsqueeze(1)).unsqueeze(2)


class Readout(nn.Module):
    """A readout of Algorithm 1, line 6 (Wei et al., 2023).

    A subclass is built as `cls(hidden)`. Its `forward(x, batch)` maps the node states
    [nodes, hidden] to [graphs, hidden].
    """

    def __init__(self, hidden: int) -> None:
        super().__init__()


class Sum(Readout):
    """GSUM: the sum over each graph's nodes."""

    forward = staticmethod(pool_sum)


class Mean(Readout):
    """GMEAN: the mean over each graph's nodes."""

    forward = staticmethod(pool_mean)


class Max(Readout):
    """GMAX: each channel's maximum over each graph's nodes."""

    forward = staticmethod(pool_max)


class Sort(Readout):
    """GSORT (Zhang et al., 2018): a convolution over the top ten nodes by the last channel."""

    def __init__(self, hidden: int) -> None:
        super().__init__(hidden)
        self.convolution = nn.Conv1d(hidden, hidden, _SORT_KERNEL)
        self.linear = nn.Linear(hidden * (_SORT_NODES - _SORT_KERNEL + 1), hidden)

    def forward(self, x: Tensor, batch: Batch) -> Tensor:
        # As a product, since a convolution this small spends its time on reordering.
        windows = pool_top(x, batch, _SORT_NODES).unfold(1, _SORT_KERNEL, 1).flatten(2)
        kernel = self.convolution.weight.flatten(1), self.convolution.bias
        return self.linear(functional.elu(functional.linear(windows, *kernel)).mT.flatten(1))


class Attention(Readout):
    """GATT (Li et al., 2016): a weighted sum, by the softmax of a linear gate."""

    def __init__(self, hidden: int) -> None:
        super().__init__(hidden)
        self.pool = aggr.AttentionalAggregation(nn.Linear(hidden, 1))

    def forward(self, x: Tensor, batch: Batch) -> Tensor:
        return self.pool(x, batch.graph_of_node, dim_size=len(batch))


class Set2Set(Readout):
    """SET2SET (Vinyals et al., 2016) with two steps, then a linear map."""

    def __init__(self, hidden: int) -> None:
        super().__init__(hidden)
        self.pool = aggr.Set2Set(hidden, processing_steps=2)
        self.linear = nn.Linear(2 * hidden, hidden)

    def forward(self, x: Tensor, batch: Batch) -> Tensor:
        return self.linear(self.pool(x, batch.graph_of_node, dim_size=len(batch)))


class MeanMax(Readout):
    """MEMA: GMEAN and GMAX side by side, then a linear map."""

    def __init__(self, hidden: int) -> None:
        super().__init__(hidden)
        self.linear = nn.Linear(2 * hidden, hidden)

    def forward(self, x: Tensor, batch: Batch) -> Tensor:
        return self.linear(torch.cat([pool_mean(x, batch), pool_max(x, batch)], dim=1))


class Normalised(nn.Module):
    """A readout followed by batch norm.

    GSUM is as many times larger than the others as a graph has nodes. Without this, the head of a
    supernet sees that jump from step to step, and learns to ignore its input.
    """

    def __init__(self, readout: nn.Module, hidden: int) -> None:
        super().__init__()
        self.readout, self.norm = readout, BatchNorm(hidden)

    def forward(self, x: Tensor, batch: Batch) -> Tensor:
        return self.norm(self.readout(x, batch))
