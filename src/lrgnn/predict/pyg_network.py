"""A learner's network for a user's own PyTorch code."""

from collections.abc import Callable, Mapping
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
from lrgnn.data.features.colours import WlFeatures
from lrgnn.data.features.example_columns import ExampleColumns
from lrgnn.data.features.walks import FAINTEST, RandomWalkEncoding, hub_ratio
from lrgnn.data.graphs import Layout, Schema
from lrgnn.data.readers.pyg import from_pyg
from lrgnn.data.readers.pyg_fields import each_graph
from lrgnn.nn.norm import set_momentum
from lrgnn.nn.sized import SizedByData
from lrgnn.predict.plain import computed_features, read_graph


class PygNetwork(nn.Module):
    """From a PyG `Batch` or `Data` to logits; for regression, to values in the targets' units.

    Gradients reach the weights, and any `x`, `edge_attr` and `edge_weight` of floats. Models with
    transforms, kernels or trees read their input through NumPy, which gives it no gradient.

    `read_columns` reads the fields that `dataset.features` named from a list of graphs.
    """

    def __init__(
        self, network: nn.Module, schema: Schema, read_columns: Callable[..., Any] | None = None
    ) -> None:
        super().__init__()
        self._read_columns = read_columns
        self.network, self.schema, self._design = network, schema, input_design(schema)
        self._known_colours = known_colours(schema)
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
        batch = self._from_tensors(graphs, device) or self.from_numpy(graphs, device)
        # cuDNN's LSTM has no backward pass in evaluation.
        with torch.backends.cudnn.flags(enabled=self.training or not torch.is_grad_enabled()):
            logits = self.network(batch)
        if not isinstance(task, Regression):
            return self.schema.calibration(logits)
        return logits * logits.new_tensor(task.scales) + logits.new_tensor(task.means)

    def from_numpy(self, graphs: Data, device: torch.device) -> Batch:
        """It reads every form that PyG allows, and names what is wrong with an input."""
        items = list(each_graph(graphs))
        joined = from_pyg("the batch", items, None)
        if all(isinstance(getattr(item, "smiles", None), str) for item in items):
            joined = replace(joined, smiles=[item.smiles for item in items])
        if (kinds := (self.schema.layout or Layout()).examples) and self._read_columns:
            joined = replace(joined, example_features=self._read_columns(items, kinds))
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
        is_valid = edges.dtype == torch.long and ((edges >= 0) & (edges < nodes)).all()
        if not (is_valid and sizes.all() and (fields["batch"].diff() >= 0).all()):
            return None
        try:
            return self._batch(fields)
        except (ValueError, KeyError):
            return None

    def _batch(self, fields: Mapping[str, Tensor]) -> Batch:
        graph = read_graph(fields, self._design)
        blocks = computed_features(graph, fields, self._design, self._known_colours.to(graph.batch))
        x = torch.cat([graph.x, blocks.pop("walks", graph.x[:, :0])], dim=1)
        nodes = torch.arange(len(x), device=x.device)
        return Batch(
            x=x,
            codes=graph.codes,
            targets=x.new_zeros(0),
            graph_of_node=graph.batch,
            node_starts=fields["ptr"][:-1],
            sizes=graph.sizes,
            row_starts=graph.degrees.cumsum(0) - graph.degrees,
            degrees=graph.degrees,
            columns=graph.source,
            gcn_weights=graph.gcn_weights,
            target_nodes=nodes if self.schema.example == "node" else None,
            edge_x=graph.edge_x,
            listed=graph.listed if self.schema.directed else None,
            blocks=blocks,
        )


def input_design(schema: Schema) -> dict[str, Any]:
    """What `plain.read_graph` and `plain.computed_features` need of a schema, as plain data."""
    design: dict[str, Any] = {"weights": schema.weights, "directed": schema.directed}
    design |= {"parallel": schema.parallel, "loops": schema.loops}
    design |= {"nodes": asdict(schema.nodes), "edges": schema.edges and asdict(schema.edges)}
    for each in schema.featurizers:
        own = each.model_dump(mode="json", exclude={"known"}) | {"width": each.width}
        if isinstance(each, ExampleColumns):
            design["fields"] = own | {"names": list((schema.layout or Layout()).examples)}
        else:
            design[each.name] = own | {"faintest": FAINTEST, "hub": hub_ratio(schema.reading)}
    return design


def known_colours(schema: Schema) -> Tensor:
    known = [n for each in schema.featurizers if isinstance(each, WlFeatures) for n in each.known]
    return torch.tensor(known, dtype=torch.int64)


def beyond_tensors(schema: Schema) -> list[str]:
    """The parts of the input that need more than torch."""
    plain = RandomWalkEncoding | WlFeatures | ExampleColumns
    parts = [f"the features {f.name}" for f in schema.featurizers if not isinstance(f, plain)]
    transforms = schema.transforms.specs if schema.transforms else ()
    parts += [f"dataset.transforms.{name}" for name in transforms]
    columns = (schema.layout or Layout()).examples.items()
    parts += [f"the categories of {name}" for name, kind in columns if kind == "category"]
    return parts + (["text"] if schema.vocabulary else [])
