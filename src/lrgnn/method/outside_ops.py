"""The user's own ops, fitted in by the names in their signatures, as PyG has them."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch_geometric.data import Data
from torch_geometric.nn import GINEConv, GMMConv, GPSConv, NNConv, PDNConv
from torch_geometric.nn.aggr import Aggregation, GRUAggregation, LCMAggregation, LSTMAggregation

from lrgnn.core.errors import UserError
from lrgnn.data.batching import Batch
from lrgnn.method.aggregators import Aggregator
from lrgnn.method.merges import Merge, MergeInputs
from lrgnn.method.ops import inputs_of
from lrgnn.nn.functional import weighted_sum

_TRIAL_NODES = 3


class OutsideAggregator(Aggregator):
    """`op(x, edge_index)` or `op(data)`, on edges with no self-loops."""

    def __init__(
        self, op: Callable[..., Tensor], hidden: int, edges: bool, may_pool: bool = False
    ) -> None:
        super().__init__()
        self.op, self.takes = op, list(inputs_of(op))
        if isinstance(op, GPSConv) and op.conv:  # It hands what it does not know to that layer.
            self.takes += inputs_of(op.conv)
        self.takes_edges = edges and bool({"edge_attr", "data"} & {*self.takes})
        links = torch.tensor([[0, 1, 1, 2], [1, 0, 2, 1]])
        offered = {"batch": torch.zeros(_TRIAL_NODES).long()}
        offered |= {"edge_attr": torch.ones(4, hidden)} if edges else {}
        _check_inputs(op, {"x", "edge_index", *offered})
        trial = partial(self._call, torch.ones(_TRIAL_NODES, hidden), links, offered)
        self.pools = may_pool and len(_tried(op, trial)) == 1
        self.resize = _resized(op, trial, 1 if self.pools else _TRIAL_NODES, hidden)

    def forward(self, x: Tensor, batch: Batch) -> Tensor:
        offered = {"batch": batch.graph_of_node}
        if self.takes_edges and batch.edge_x is not None:
            offered["edge_attr"] = batch.edge_x[batch.link_entries]
        # The block's ReLU works in place, which the op's own backward pass may not allow.
        return self.resize(self._call(x, batch.links, offered)).clone()

    def _call(self, x: Tensor, links: Tensor, offered: Mapping[str, Tensor]) -> Tensor:
        if self.takes == ["data"]:
            return self.op(Data(x, links, **offered))
        inputs = [x] if self.takes[1:2] == ["batch"] else [x, links]  # PyG's MLP has no edges.
        return self.op(*inputs, **{k: v for k, v in offered.items() if k in self.takes})


class OutsideMerge(Merge):
    """`op(inputs)`, on a list with zeros for what is OFF; or a PyG aggregation over them."""

    def __init__(self, op: Callable[..., Tensor], slots: int, hidden: int) -> None:
        trial = partial(_merged, op, [torch.ones(_TRIAL_NODES, hidden)] * slots)
        super().__init__(slots, hidden, _width(op, trial, _TRIAL_NODES))
        self.op = op

    def bare(self) -> Merge:
        return self

    def forward(self, inputs: MergeInputs, nodes: int) -> Tensor:
        zeros = self.linear.bias.new_zeros(nodes, self.linear.out_features)
        gated = {slot: weighted_sum([state], [gate]) for slot, (state, gate) in inputs.items()}
        merged = _merged(self.op, [gated.get(slot, zeros) for slot in range(self.slots)])
        return self.linear(merged.relu()).relu_()


class OutsideReadout(nn.Module):
    """`op(x, batch)`, where `batch` is each node's graph."""

    def __init__(self, op: Callable[..., Tensor], hidden: int) -> None:
        super().__init__()
        self.op = op
        trial = partial(op, torch.ones(_TRIAL_NODES, hidden), torch.tensor([0, 0, 1]))
        self.resize = _resized(op, trial, 2, hidden)

    def forward(self, x: Tensor, batch: Batch) -> Tensor:
        if not isinstance(self.op, GRUAggregation | LCMAggregation | LSTMAggregation):
            return self.resize(self.op(x, batch.graph_of_node))
        # These read the padding up to the batch's largest graph, so each graph goes alone.
        parts = x.split(batch.sizes.tolist())
        return self.resize(torch.cat([self.op(p, p.new_zeros(len(p)).long()) for p in parts]))


def _check_inputs(op: Callable[..., Tensor], given: set[str]) -> None:
    """PyG's layers name their inputs, so one that needs more than a graph's edges can say so."""
    if not type(op).__module__.startswith("torch_geometric."):
        return
    needed = [name for name, each in inputs_of(op).items() if each.default is each.empty]
    if isinstance(op, NNConv | GINEConv | GMMConv | PDNConv):
        needed.append("edge_attr")
    if missing := [name for name in needed if name not in given]:
        advice = " Give data with edge features, and model.edge_features=true."
        raise UserError(
            f"it needs {', '.join(missing)}, which a network here does not have."
            + (advice if missing == ["edge_attr"] else "")
        )


def _merged(op: Callable[..., Tensor], inputs: list[Tensor]) -> Tensor:
    if not isinstance(op, Aggregation):
        return op(inputs)
    nodes = torch.arange(len(inputs[0]), device=inputs[0].device)
    return op(torch.stack(inputs, dim=1).flatten(0, 1), nodes.repeat_interleave(len(inputs)))


def _tried(op: object, trial: Callable[[], Any]) -> Any:
    """A trial also gives lazy weights their shapes."""
    module = op if isinstance(op, nn.Module) else nn.Identity()
    with torch.no_grad():
        module.eval()
        output = trial()
        module.train()
    return output


def _width(op: object, trial: Callable[[], Any], rows: int) -> int:
    output = _tried(op, trial)
    if not isinstance(output, Tensor) or output.dim() != 2 or len(output) != rows:
        found = list(output.shape) if isinstance(output, Tensor) else type(output).__name__
        raise UserError(f"it gives {found} where [{rows}, width] is needed.")
    return output.shape[1]


def _resized(op: object, trial: Callable[[], Any], rows: int, hidden: int) -> nn.Module:
    """PyG's layers widen their output by design, with heads for one. In others it is a slip."""
    if (width := _width(op, trial, rows)) == hidden:
        return nn.Identity()
    if not type(op).__module__.startswith("torch_geometric."):
        raise UserError(f"it gives {width} columns where the hidden size, {hidden}, is needed.")
    return nn.Linear(width, hidden)
