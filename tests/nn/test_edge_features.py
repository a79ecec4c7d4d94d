from dataclasses import replace

import pytest
import torch
from support import AGGREGATORS, join, random_graph_list, whole_batch
from torch_geometric.nn import GINEConv

from lrgnn.nn.ops import make_aggregator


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


@pytest.mark.parametrize("name", AGGREGATORS)
def test_an_edges_features_reach_the_node_that_it_enters_and_no_other(name):
    (batch, links, x), layer = with_edge_states(), make_aggregator(AGGREGATORS[name], 8)
    entry = links.nonzero()[5]
    changed = replace(batch, edge_x=batch.edge_x.index_fill(0, entry, 5.0))
    moved = (layer(x, changed) - layer(x, batch)).abs().sum(1).nonzero().flatten()
    assert moved.equal(batch.edge_index[1, entry])
