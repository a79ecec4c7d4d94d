"""Aggregators, merges and readouts from their specs.

lrgnn's own take a `Batch`. Any other is fitted in by the names in its signature, as PyG has them.
"""

import inspect
from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor, nn
from torch_geometric.data import Data
from torch_geometric.nn import CGConv, EdgeConv, GINEConv, GMMConv, GPSConv, NNConv, PDNConv
from torch_geometric.nn.aggr import Aggregation, GRUAggregation, LCMAggregation, LSTMAggregation

from lrgnn.core.errors import UserError
from lrgnn.core.specs import TARGET, Spec, arguments, resolve
from lrgnn.data.batching import Batch
from lrgnn.method.aggregators import Aggregator
from lrgnn.method.merges import Merge, MergeInputs
from lrgnn.method.readouts import Readout
from lrgnn.nn.functional import weighted_sum

_WIDTHS = (
    *("hidden", "channels", "in_channels", "out_channels", "hidden_channels"),
    *("width", "dim", "in_features", "out_features", "hidden_size", "hidden_dim"),
    *("features", "num_features", "normalized_shape"),
)
_TRIAL_NODES = 3


def make_aggregator(spec: Spec, hidden: int, edges: bool = False, **offered: Any) -> nn.Module:
    if spec.get("cached"):
        raise UserError("cached=True would use the first batch's edges for every later batch.")
    sizes = dict.fromkeys((["edge_dim", "in_edge_channels"] if edges else []), hidden)
    op = build_op(spec, hidden, **sizes, **offered)
    return op if isinstance(op, Aggregator) else OutsideAggregator(op, hidden, edges)


def make_merge(spec: Spec, slots: int, hidden: int, lstm_width: int | str = 8) -> Merge:
    op = build_op(spec, hidden, slots=slots, num_layers=slots, lstm_width=lstm_width)
    return op if isinstance(op, Merge) else OutsideMerge(op, slots, hidden)


def make_readout(spec: Spec, hidden: int) -> nn.Module:
    op = build_op(spec, hidden)
    return op if isinstance(op, Readout) else OutsideReadout(op, hidden)


def make_pointwise(spec: Spec, hidden: int) -> nn.Module:
    return Pointwise(build_op(spec, hidden))


class Pointwise(nn.Module):
    """A norm or an activation: `op(x)`, with `batch` too if it has that parameter."""

    def __init__(self, op: Callable[..., Tensor]) -> None:
        super().__init__()
        self.op = op
        self.takes_batch = isinstance(op, nn.Module) and "batch" in _parameters(op)

    def forward(self, x: Tensor, batch: Batch | None = None) -> Tensor:
        x = x.clone() if getattr(self.op, "inplace", False) else x  # Other candidates read it too.
        return self.op(x, batch=batch.graph_of_node) if self.takes_batch and batch else self.op(x)


class OutsideAggregator(Aggregator):
    """`op(x, edge_index)` or `op(data)`, on edges with no self-loops."""

    def __init__(
        self, op: Callable[..., Tensor], hidden: int, edges: bool, may_pool: bool = False
    ) -> None:
        super().__init__()
        self.op, self.takes = op, list(_parameters(op))
        if isinstance(op, GPSConv) and op.conv:  # It hands what it does not know to that layer.
            self.takes += _parameters(op.conv)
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
    needed = [name for name, each in _parameters(op).items() if each.default is each.empty]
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


def build_op(spec: Spec, hidden: int, **offered: Any) -> Any:
    kind, inner = resolve(spec[TARGET]), spec.get("conv")
    given = arguments({key: value for key, value in spec.items() if key != "conv"})
    if kind is GPSConv and "conv" not in spec:
        inner = {TARGET: f"torch_geometric.nn.{'GINE' if 'edge_dim' in offered else 'GIN'}Conv"}
    if inner or "conv" in spec:  # A layer inside a layer gets its sizes in the same way.
        given["conv"] = build_op(inner, hidden, **offered) if isinstance(inner, dict) else inner
    if inspect.isroutine(kind):
        return partial(kind, **given)
    for name, parameter in _signature(kind).items():
        required = parameter.default is parameter.empty
        if name in given:
            if isinstance(given[name], list) and parameter.annotation is Tensor:
                given[name] = torch.tensor(given[name])
        elif name in offered:
            given[name] = offered[name]
        elif name in _WIDTHS and (required or (name != "dim" and _is_sized_if_told(kind))):
            given[name] = hidden
        elif name == "dim" and issubclass(kind, CGConv):
            given[name] = offered.get("edge_dim", 0)
        elif name == "nn" and issubclass(kind, NNConv):  # A matrix for each edge, of low rank.
            given[name] = nn.Sequential(nn.Linear(hidden, 8), nn.ReLU(), nn.Linear(8, hidden**2))
        elif name == "nn" and required:  # GINConv and the like take a network of the right width.
            inputs = 2 * hidden if issubclass(kind, EdgeConv) else hidden
            layers = nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, hidden)
            given[name] = nn.Sequential(*layers)
        elif name == "gate_nn" and required:
            given[name] = nn.Linear(hidden, 1)
    try:
        return kind(**given)
    except ImportError as error:
        raise UserError(f"it needs a package that is missing: {error}") from None


def _is_sized_if_told(kind: type) -> bool:
    """In PyG's aggregations an optional `channels` means something else."""
    return not issubclass(kind, Aggregation)


@cache
def _signature(kind: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    return inspect.signature(kind).parameters


def _parameters(op: Callable[..., Tensor]) -> Mapping[str, inspect.Parameter]:
    """Without *args and **kwargs."""
    every = inspect.signature(op.forward if isinstance(op, nn.Module) else op).parameters
    return {k: p for k, p in every.items() if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}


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
