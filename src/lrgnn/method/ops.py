"""An op from its entry in conf/. Its constructor gets the sizes that its signature names."""

import inspect
from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor, nn
from torch_geometric.nn import CGConv, EdgeConv, GPSConv, NNConv
from torch_geometric.nn.aggr import Aggregation

from lrgnn.core.errors import UserError
from lrgnn.core.specs import TARGET, Spec, arguments, resolve
from lrgnn.data.batching import Batch
from lrgnn.method.aggregators import Aggregator
from lrgnn.method.merges import Merge
from lrgnn.method.readouts import Readout

_WIDTHS = (
    *("hidden", "channels", "in_channels", "out_channels", "hidden_channels"),
    *("width", "dim", "in_features", "out_features", "hidden_size", "hidden_dim"),
    *("features", "num_features", "normalized_shape"),
)


def make_aggregator(spec: Spec, hidden: int, edges: bool = False, **offered: Any) -> nn.Module:
    if spec.get("cached"):
        raise UserError("cached=True would use the first batch's edges for every later batch.")
    sizes = dict.fromkeys((["edge_dim", "in_edge_channels"] if edges else []), hidden)
    op = build_op(spec, hidden, **sizes, **offered)
    if isinstance(op, Aggregator):
        return op
    from lrgnn.method.outside_ops import OutsideAggregator

    return OutsideAggregator(op, hidden, edges)


def make_merge(spec: Spec, slots: int, hidden: int, lstm_width: int | str = 8) -> Merge:
    op = build_op(spec, hidden, slots=slots, num_layers=slots, lstm_width=lstm_width)
    if isinstance(op, Merge):
        return op
    from lrgnn.method.outside_ops import OutsideMerge

    return OutsideMerge(op, slots, hidden)


def make_readout(spec: Spec, hidden: int) -> nn.Module:
    op = build_op(spec, hidden)
    if isinstance(op, Readout):
        return op
    from lrgnn.method.outside_ops import OutsideReadout

    return OutsideReadout(op, hidden)


def make_pointwise(spec: Spec, hidden: int) -> nn.Module:
    return Pointwise(build_op(spec, hidden))


class Pointwise(nn.Module):
    """A norm or an activation: `op(x)`, with `batch` too if it has that parameter."""

    def __init__(self, op: Callable[..., Tensor]) -> None:
        super().__init__()
        self.op = op
        self.takes_batch = isinstance(op, nn.Module) and "batch" in inputs_of(op)

    def forward(self, x: Tensor, batch: Batch | None = None) -> Tensor:
        x = x.clone() if getattr(self.op, "inplace", False) else x  # Other candidates read it too.
        return self.op(x, batch=batch.graph_of_node) if self.takes_batch and batch else self.op(x)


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


def inputs_of(op: Callable[..., Tensor]) -> Mapping[str, inspect.Parameter]:
    """Without *args and **kwargs."""
    every = inspect.signature(op.forward if isinstance(op, nn.Module) else op).parameters
    return {k: p for k, p in every.items() if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}
