"""A learner's network for a user's own PyTorch code."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from itertools import chain
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch_geometric.data import Data

from lrgnn.core.errors import UserError
from lrgnn.core.task import Regression
from lrgnn.data.batching import Batch, GraphStore
from lrgnn.data.conform import conformed
from lrgnn.data.features.colours import WlFeatures, counted_colours, look_up
from lrgnn.data.features.example_columns import ExampleColumns
from lrgnn.data.features.walks import RandomWalkEncoding, return_probabilities
from lrgnn.data.graphs import Layout, Schema
from lrgnn.data.readers.pyg import example_features, from_pyg
from lrgnn.data.readers.pyg_fields import each_graph
from lrgnn.nn.norm import set_momentum
from lrgnn.nn.sized import SizedByData
from lrgnn.nn.tensor_inputs import encode, read_graph


class PygNetwork(nn.Module):
    """From a PyG `Batch` or `Data` to logits; for regression, to values in the targets' units.

    Gradients reach the weights, and any `x`, `edge_attr` and `edge_weight` of floats. Models with
    transforms, kernels or trees read their input through NumPy, which gives it no gradient.
    """

    def __init__(self, network: nn.Module, schema: Schema) -> None:
        super().__init__()
        self.network, self.schema, self._encodings = network, schema, input_encodings(schema)
        self._on_tensors = not beyond_tensors(schema) and not any(
            isinstance(each, SizedByData) for each in network.modules()
        )
        self.train(network.training)

    def train(self, mode: bool = True) -> Self:
        # Nobody measures batch norm's statistics here, so they are the usual running average.
        set_momentum(self.network, 0.1 if mode else 0.0)
        return super().train(mode)

    def forward(self, graphs: Data) -> Tensor:
        if torch.jit.is_tracing():
            raise UserError(
                "A trace of this network would hold one batch's sizes. "
                "command=export writes a plain one, which torch.export takes."
            )
        device, task = next(chain(self.parameters(), self.buffers())).device, self.schema.task
        logits = self.network(self._from_tensors(graphs, device) or self.from_numpy(graphs, device))
        if not isinstance(task, Regression):
            return logits
        return logits * logits.new_tensor(task.scales) + logits.new_tensor(task.means)

    def from_numpy(self, graphs: Data, device: torch.device) -> Batch:
        """It reads every form that PyG allows, and names what is wrong with an input."""
        items = list(each_graph(graphs))
        joined = from_pyg("the batch", items, None)
        if all(isinstance(getattr(item, "smiles", None), str) for item in items):
            joined = replace(joined, smiles=[item.smiles for item in items])
        if kinds := (self.schema.layout or Layout()).examples:
            joined = replace(joined, example_features=example_features(items, kinds))
        ready, _ = conformed(joined, self.schema)
        return GraphStore(ready, str(device)).batch(np.arange(len(ready)))

    def _from_tensors(self, graphs: Data, device: torch.device) -> Batch | None:
        """None for an input that is not plain tensors in the model's form."""
        edges = getattr(graphs, "edge_index", None) if isinstance(graphs, Data) else None
        if not (self._on_tensors and isinstance(edges, Tensor) and edges.layout == torch.strided):
            return None
        fields = {k: v.to(device) for k, v in graphs.to_dict().items() if isinstance(v, Tensor)}
        nodes = graphs.num_nodes
        if "batch" not in fields:
            fields["batch"] = torch.zeros(nodes, dtype=torch.long, device=device)
        sizes = fields["batch"].bincount()
        fields["ptr"] = torch.cat([sizes.new_zeros(1), sizes.cumsum(0)])
        is_valid = (
            edges.dtype == torch.long and edges.numel() and 0 <= edges.min() <= edges.max() < nodes
        )
        if not (is_valid and sizes.all() and (fields["batch"].diff() >= 0).all()):
            return None
        try:
            return self._batch(fields)
        except (ValueError, KeyError):
            return None

    def _batch(self, fields: Mapping[str, Tensor]) -> Batch:
        graph, blocks = read_graph(fields, self._encodings), dict[str, Tensor]()
        x, ends = graph.x, graph.degrees.cumsum(0)
        for each in self.schema.featurizers:
            if isinstance(each, RandomWalkEncoding):
                matrix = np.r_[0, ends.cpu().numpy()], graph.source.cpu().numpy()
                walks = each.standardised(return_probabilities(*matrix, each.steps))
                x = torch.cat([x, walks.to(x.device)], dim=1)
            elif isinstance(each, WlFeatures):
                flags = (
                    (fields["x"][:, list(each.flags)] == 1).long()
                    if each.flags
                    else graph.codes[:, :0]
                )
                edges = torch.stack([graph.source, graph.target])
                colours = counted_colours(
                    torch.cat([graph.codes, flags], 1), edges, graph.batch, each.iterations
                )
                blocks[each.name] = look_up(colours.new_tensor(each.known), colours)
            elif isinstance(each, ExampleColumns):
                names = (self.schema.layout or Layout()).examples
                values = torch.stack([fields[name].flatten() for name in names], dim=1)
                blocks[each.name] = encode(values[:, :0].long(), values, asdict(each.encoding))[0]
        return Batch(
            x=x,
            codes=graph.codes,
            targets=x.new_zeros(0),
            graph_of_node=graph.batch,
            node_starts=fields["ptr"][:-1],
            sizes=graph.sizes,
            row_starts=ends - graph.degrees,
            degrees=graph.degrees,
            columns=graph.source,
            gcn_weights=graph.gcn_weights,
            target_nodes=torch.arange(len(x), device=x.device)
            if self.schema.example == "node"
            else None,
            edge_x=graph.edge_x,
            listed=graph.listed if self.schema.directed else None,
            blocks=blocks,
        )


def input_encodings(schema: Schema) -> dict[str, Any]:
    """What `read_graph` needs of a schema, as plain data."""
    encodings = {"nodes": asdict(schema.nodes), "edges": schema.edges and asdict(schema.edges)}
    return encodings | {"weights": schema.weights, "directed": schema.directed}


def beyond_tensors(schema: Schema) -> list[str]:
    """The parts of the input that need more than torch."""
    plain = RandomWalkEncoding | WlFeatures | ExampleColumns
    parts = [
        f"the features {each.name}" for each in schema.featurizers if not isinstance(each, plain)
    ]
    parts += [
        f"dataset.transforms.{name}"
        for name in (schema.transforms.specs if schema.transforms else ())
    ]
    columns = (schema.layout or Layout()).examples.items()
    parts += [f"the categories of {name}" for name, kind in columns if kind == "category"]
    return parts + ["text"] * bool(schema.vocabulary)
