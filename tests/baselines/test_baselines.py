from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support import colour_histogram, join, learner_of, random_graph_list, whole_batch
from torch_geometric.nn import GCNConv, GINEConv, dense_diff_pool
from torch_geometric.utils import remove_self_loops, to_dense_adj, to_dense_batch

from lrgnn.applied.learners.kernel import normalised, shared_counts
from lrgnn.baselines.pooling import sparse_diff_pool
from lrgnn.baselines.stacks import FullyAdjacent
from lrgnn.config.builtins import builtins
from lrgnn.data.batching import GraphStore
from lrgnn.data.features.colours import WlFeatures
from lrgnn.nn.norm import calibrate

GRAPH_LIST = random_graph_list(0, sizes=(1, 2, 14, 7, 3, 12, 40))
GRAPHS = join(GRAPH_LIST)


ENCODERS = [name for name, stated in builtins("model").items() if "encoder" in stated]


def baseline(name):
    return learner_of(f"model={name}", "train.hidden=16").build(GRAPHS.schema)


@pytest.mark.parametrize("name", ENCODERS)
def test_a_baseline_uses_all_its_weights_and_its_predictions_ignore_the_batch(name):
    network, batch = baseline(name), whole_batch(GRAPHS)
    GRAPHS.task.loss(network(batch), batch.targets).backward()
    assert all(parameter.grad.isfinite().all() for parameter in network.parameters())

    calibrate(network.double().eval(), [doubled(batch)])
    store, logits = GraphStore(GRAPHS, "cpu"), network(doubled(batch))
    alone = [network(doubled(store.batch(np.array([index])))) for index in range(len(GRAPHS))]
    assert logits.std(dim=0).min() > 1e-3
    torch.testing.assert_close(torch.cat(alone), logits, atol=1e-5, rtol=1e-5)


def doubled(batch):
    return replace(batch, x=batch.x.double(), gcn_weights=batch.gcn_weights.double())


@pytest.mark.parametrize(("name", "blind"), [("mlp", True), ("gcn", False)])
def test_only_the_mlp_ignores_the_edges(name, blind):
    network, edgeless = baseline(name), join([(x, edges[:, :0]) for x, edges in GRAPH_LIST])
    assert network(whole_batch(GRAPHS)).equal(network(whole_batch(edgeless))) == blind


@pytest.mark.parametrize("with_edge_features", [False, True])
def test_a_layer_of_gcn_plus_is_stock_gine_without_the_node_itself(with_edge_features):
    batch, layer = whole_batch(GRAPHS), baseline("gcnplus").encoder.blocks[0]
    x, edges = torch.randn(len(batch.x), 16), torch.zeros(len(batch.columns), 16)
    if with_edge_features:
        edges[batch.link_entries] = torch.randn(len(batch.link_entries), 16)
        batch = replace(batch, edge_x=edges)
    stock = GINEConv(torch.nn.BatchNorm1d(16), eps=-1.0)
    expected = stock(x @ layer.linear.weight.T, batch.links, edges[batch.link_entries])
    torch.testing.assert_close(layer(x, batch), torch.nn.functional.gelu(expected))


@pytest.mark.parametrize("model", ["architecture=chain2", "model=gcnplus"])
@pytest.mark.parametrize("drops", [False, True])
def test_the_head_has_its_own_width_and_may_drop_the_readout(model, drops):
    options = "model.head_width=3", "model.head_layers=2", f"model.readout_dropout={drops}"
    options += ("command=finetune",) * model.startswith("architecture")
    learner = learner_of(model, "train.hidden=16", "train.dropout=0.5", *options)
    network, seen = learner.build(GRAPHS.schema), []
    layers = network.head, *network.deeper, network.classifier
    assert [each.in_features for each in layers] == [16, 48, 48]
    network.head.register_forward_pre_hook(lambda _, inputs: seen.extend(inputs))
    for mode in True, False:
        network.train(mode).logits(torch.ones(100, 16), whole_batch(GRAPHS))
    assert [set(each.unique().tolist()) for each in seen] == [{0, 2} if drops else {1}, {1}]


def dense_adjacency(batch):
    return to_dense_adj(remove_self_loops(batch.edge_index)[0], batch.graph_of_node)


def test_the_fully_adjacent_layer_is_gcn_on_the_complete_graph():
    batch, ours, stock = whole_batch(GRAPHS), FullyAdjacent(3), GCNConv(3, 3)
    stock.lin.weight, stock.bias = ours.linear.weight, ours.linear.bias
    complete = (batch.graph_of_node.unsqueeze(1) == batch.graph_of_node).nonzero().t()
    torch.testing.assert_close(ours(batch.x, batch), stock(batch.x, complete))


def test_sparse_diffpool_equals_pygs_dense_one():
    batch = whole_batch(GRAPHS)
    scores = torch.randn(GRAPHS.nodes, 4)
    (x, mask), (dense_scores, _) = (
        to_dense_batch(t, batch.graph_of_node) for t in (batch.x, scores)
    )
    stock = dense_diff_pool(x, dense_adjacency(batch), dense_scores, mask)[:2]
    torch.testing.assert_close(sparse_diff_pool(batch.x, scores, batch), stock)


@given(st.integers(0, 999))
def test_two_hop_pairs_by_brute_force(seed):
    batch = whole_batch(join(random_graph_list(seed)))
    near = to_dense_adj(batch.edge_index)[0]
    assert batch.two_hop_index.equal(((near @ near > 0) & (near == 0)).nonzero().t())


@given(st.integers(0, 999), st.sampled_from([1, 10]))  # Among many graphs, some colours are rare.
def test_the_kernel_equals_the_histogram_intersection_of_spelled_out_colours(seed, copies):
    graph_list = random_graph_list(seed, sizes=(1, 2, 9, 7, 3, 5) * copies)
    histograms = [colour_histogram(*graph, 3) for graph in graph_list]
    expected = [
        (a & b).total() / (a.total() * b.total()) ** 0.5 for a, b in product(histograms, repeat=2)
    ]
    graphs, every = join(graph_list), np.arange(len(graph_list))
    counts = dict(shared_counts(WlFeatures(iterations=3).compute(graphs), graphs.sizes))[3]
    kernel = normalised(counts, graphs.sizes, 3, every, every)
    assert kernel.flatten().tolist() == pytest.approx(expected, abs=1e-6)
