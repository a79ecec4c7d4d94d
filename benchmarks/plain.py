"""The baseline: the paper's model written plainly with stock PyG.

It uses nothing of lrgnn's fast path. A test shows that, given the same weights, it computes what
lrgnn does with experiment=authors.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch_geometric import nn as pyg
from torch_geometric.data import Batch, Data

from lrgnn.data.batching import GraphStore
from lrgnn.data.graphs import Graphs


def to_pyg(graphs: Graphs) -> list[Data]:
    entries = torch.from_numpy(np.stack([graphs.rows, graphs.columns]))
    x = GraphStore(graphs, "cpu").batch(np.arange(len(graphs))).x
    dataset = []
    for index, target in enumerate(graphs.targets):
        first, end = graphs.node_starts[index : index + 2]
        edges = entries[:, graphs.row_starts[first] : graphs.row_starts[end]] - first
        dataset.append(Data(x[first:end], edges[:, edges[0] != edges[1]], y=torch.tensor([target])))
    return dataset


class PlainMerge(nn.Module):
    def __init__(self, name: str, inputs: int, hidden: int) -> None:
        super().__init__()
        self.name = name
        if name == "lstm":
            self.jump = pyg.JumpingKnowledge("lstm", hidden, inputs)
        elif name in ("concat", "max"):
            self.jump = pyg.JumpingKnowledge("cat" if name == "concat" else "max")
        elif name == "att":
            self.score = nn.Linear(hidden, 1, bias=False)
        self.linear = nn.Linear(inputs * hidden if name == "concat" else hidden, hidden)

    def forward(self, inputs: list[Tensor]) -> Tensor:
        if self.name == "sum":
            merged = torch.stack(inputs).sum(0)
        elif self.name == "mean":
            merged = torch.stack(inputs).mean(0)
        elif self.name == "att":
            stacked = torch.stack(inputs)
            merged = (self.score(stacked).softmax(0) * stacked).sum(0)
        else:
            merged = self.jump(inputs)
        return self.linear(merged.relu()).relu()


class PlainReadout(nn.Module):
    def __init__(self, name: str, hidden: int) -> None:
        super().__init__()
        self.name = name
        self.pool = {
            "gmean": pyg.MeanAggregation(),
            "gmax": pyg.MaxAggregation(),
            "gsum": pyg.SumAggregation(),
            "gsort": pyg.SortAggregation(10),
            "gatt": pyg.AttentionalAggregation(nn.Linear(hidden, 1)),
            "set2set": pyg.Set2Set(hidden, processing_steps=2),
            "mema": pyg.MultiAggregation(["mean", "max"]),
        }[name]
        if name == "gsort":
            self.convolution = nn.Conv1d(hidden, hidden, 5)
        widths = {"gsort": 6 * hidden, "set2set": 2 * hidden, "mema": 2 * hidden}
        self.linear = nn.Linear(widths[name], hidden) if name in widths else nn.Identity()

    def forward(self, x: Tensor, batch: Tensor) -> Tensor:
        pooled = self.pool(x, batch)
        if self.name == "gsort":
            top = pooled.view(len(pooled), 10, -1).transpose(1, 2)
            pooled = functional.elu(self.convolution(top)).flatten(1)
        return self.linear(pooled)


class PlainNetwork(nn.Module):
    """Full with GCN. `options` holds each decision's candidates: all, or one for a derived net."""

    def __init__(
        self, options: Mapping[str, Sequence[str]], ops: int, features: int, hidden: int
    ) -> None:
        super().__init__()
        self.preprocess, self.postprocess = _mlp(features, hidden), _mlp(hidden, hidden)
        self.merges = nn.ModuleList(
            nn.ModuleDict({m: PlainMerge(m, node, hidden) for m in options[f"node{node}_merge"]})
            for node in range(1, ops + 2)
        )
        self.convolutions = nn.ModuleList(pyg.GCNConv(hidden, hidden) for _ in range(ops))
        self.norms = nn.ModuleList(nn.BatchNorm1d(hidden) for _ in range(ops))
        self.readouts = nn.ModuleDict({r: PlainReadout(r, hidden) for r in options["readout"]})
        self.head, self.classifier = nn.Linear(hidden, hidden), nn.Linear(hidden, 2)

    def forward(self, batch: Batch, weights: Mapping[str, Sequence[Tensor | float]]) -> Tensor:
        """`weights` has a weight for each candidate; of a connection's two, the first is ON."""
        states = [self.preprocess(batch.x)]
        for index, merges in enumerate(self.merges):
            node = f"node{index + 1}"
            inputs = [weights[f"{node}_from{source}"][0] * x for source, x in enumerate(states)]
            merged = _mix(weights[f"{node}_merge"], [merge(inputs) for merge in merges.values()])
            if index < len(self.convolutions):
                aggregated = self.convolutions[index](merged, batch.edge_index)
                states.append(self.norms[index](aggregated.relu()))
        x = self.postprocess(merged)
        pooled = _mix(weights["readout"], [r(x, batch.batch) for r in self.readouts.values()])
        return self.classifier(self.head(pooled).relu())


def _mix(weights: Sequence[Tensor | float], outputs: list[Tensor]) -> Tensor:
    return sum(weight * output for weight, output in zip(weights, outputs, strict=True))


def _mlp(features: int, hidden: int) -> nn.Module:
    return nn.Sequential(
        nn.Linear(features, hidden), nn.ReLU(), nn.Linear(hidden, hidden), nn.ReLU()
    )
