from dataclasses import replace

import pytest
import torch
from support import AGGREGATORS, join, random_graph_list, whole_batch
from torch_geometric.nn import GINEConv

from lrgnn.method.ops import make_aggregator
from lrgnn.nn.functional import propagate_along, propagate_max


def with_edge_states():
    batch = whole_batch(join(random_graph_list(0)))
    links = torch.ne(*batch.edge_index)
    states = torch.randn(len(links), 8) * links.unsqueeze(1)
    return replace(batch, edge_x=states), links, torch.randn(len(batch.x), 8)


def test_gin_with_edge_features_equals_pygs_gine():
    (batch, links, x), ours = with_edge_states(), make_aggregator(AGGREGATORS["gin"], 8)
    stock = GINEConv(ours.mlp)
    torch.testing.assert_close(
        ours(x, batch), stock(x, batch.edge_index[:, links], batch.edge_x[links])
    )


@pytest.mark.parametrize("has_edges", [False, True])
def test_gine_equals_pygs(has_edges):
    (batch, links, x), ours = with_edge_states(), make_aggregator(AGGREGATORS["gine"], 8)
    stock = GINEConv(ours.mlp, eps=0.3)
    ours.eps.data.fill_(0.3)
    predicted = ours(x, batch if has_edges else replace(batch, edge_x=None))
    torch.testing.assert_close(predicted, stock(x, batch.links, batch.edge_x[links] * has_edges))


def test_messages_along_edges_have_the_right_gradients():
    batch, _, x = with_edge_states()
    inputs = [each.double().requires_grad_() for each in (x, batch.edge_x, batch.gcn_weights)]
    assert torch.autograd.gradcheck(
        lambda x, edges, weights: propagate_along(x, edges, batch, weights), inputs, fast_mode=True
    )


def test_neighbours_that_tie_for_the_maximum_share_its_gradient():
    batch, _, x = with_edge_states()
    x, (sources, targets) = x.round().requires_grad_(), batch.edge_index
    plain = torch.stack([x[sources[targets == node]].amax(0) for node in range(len(x))])
    grad = torch.randn_like(x)
    torch.testing.assert_close(
        *(torch.autograd.grad(y, x, grad) for y in (propagate_max(x, batch), plain))
    )


def test_gatedgcn_and_maxpool_equal_their_formulas():
    batch, _, x = with_edge_states()
    gated, pool = (make_aggregator(AGGREGATORS[name], 8) for name in ("gatedgcn", "maxpool"))
    sources, targets = batch.edge_index
    for node in range(len(x)):
        entries = (targets == node) & (sources != node)
        sides, messages = gated.sending(x[sources[entries]]).chunk(2, dim=1)
        gates = (gated.hearing(x[node]) + sides + batch.edge_x[entries]).sigmoid()
        expected = gated.own(x[node]) + (gates * messages).sum(0) / (gates.sum(0) + 1e-6)
        torch.testing.assert_close(gated(x, batch)[node], expected)
        sent = (x[sources] + batch.edge_x)[targets == node]
        torch.testing.assert_close(pool.with_identity(x, x, batch)[1][node], sent.amax(0))


@pytest.mark.parametrize("name", sorted(AGGREGATORS.keys() - {"maxpool"}))
def test_an_edges_features_reach_the_node_that_it_enters_and_no_other(name):
    (batch, links, x), layer = with_edge_states(), make_aggregator(AGGREGATORS[name], 8)
    entry = links.nonzero()[5]
    changed = replace(batch, edge_x=batch.edge_x.index_fill(0, entry, 5.0))
    moved = (layer(x, changed) - layer(x, batch)).abs().sum(1).nonzero().flatten()
    assert moved.equal(batch.edge_index[1, entry])
