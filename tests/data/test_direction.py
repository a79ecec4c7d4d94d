from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
import torch
from support import AGGREGATORS, whole_batch

import lrgnn
from lrgnn.data.edges import with_direction
from lrgnn.data.features.encoding import Features
from lrgnn.data.graphs import Graphs, Labels
from lrgnn.method.aggregators import EdgeEmbedding
from lrgnn.method.ops import make_aggregator
from lrgnn.nn.functional import propagate_max


def directed(*edges):
    return with_direction(
        Graphs.from_edges("", np.array([3]), np.array(edges).T, Labels.none(1), Features.of(3))
    )


def test_each_message_is_labelled_along_against_or_both():
    graphs = directed((0, 1), (1, 2), (2, 1))
    entries = zip(graphs.columns, graphs.rows, graphs.entry_features.labels[:, 0], strict=True)
    labels = {(source, target): label for source, target, label in entries if source != target}
    assert labels == {(0, 1): 0, (1, 0): 1, (1, 2): 2, (2, 1): 2}


@pytest.mark.parametrize(
    "spec", [*AGGREGATORS.values(), {"_target_": "torch_geometric.nn.GCNConv"}]
)
def test_every_aggregator_tells_a_path_from_its_reverse(spec):
    forward, backward = directed((0, 1), (1, 2)), directed((1, 0), (2, 1))
    embed, op, x = (
        EdgeEmbedding(forward.schema.edges, 8),
        make_aggregator(spec, 8, True),
        torch.rand(3, 8),
    )
    first, second = (op(x, embed(whole_batch(each))) for each in (forward, backward))
    assert not torch.allclose(first, second, atol=1e-4)


def test_the_maximum_with_edge_features_equals_the_plain_one_in_values_and_gradients():
    batch = whole_batch(directed((0, 1), (1, 2)))
    x, edges = torch.randn(3, 4, requires_grad=True), torch.randn(7, 4, requires_grad=True)
    masked = edges * torch.ne(*batch.edge_index).unsqueeze(1)
    messages = x[batch.columns] + masked
    plain = torch.stack([messages[batch.edge_index[1] == node].amax(0) for node in range(3)])
    ours = propagate_max(x, replace(batch), masked)
    torch.testing.assert_close(ours, plain)
    gradients = [
        torch.autograd.grad(each.square().sum(), (x, edges), retain_graph=True)
        for each in (ours, plain)
    ]
    torch.testing.assert_close(*gradients)


def test_a_model_learns_what_only_the_direction_says(tmp_path):
    def star(size, kind):
        graph = nx.DiGraph([(0, leaf) for leaf in range(1, size)])
        graph = graph if kind == "out" else graph.reverse()
        graph.graph["kind"] = kind
        return graph

    graphs = [star(size, kind) for size in range(4, 34) for kind in ("in", "out")]
    options = {"architecture": "chain1", "budget": "smoke", "cores": 1, "tune": {"trials": 0}}
    model = lrgnn.fit(
        graphs,
        out=tmp_path,
        dataset={"directed": True, "batch_size": 8},
        train={"epochs": 8},
        **options,
    )
    assert model.predict([star(9, "in"), star(9, "out")]).kind_predicted.tolist() == ["in", "out"]
