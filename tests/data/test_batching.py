import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support import join, random_graph_list
from torch_geometric.data import Batch, Data
from torch_geometric.nn.conv.gcn_conv import gcn_norm
from torch_geometric.utils import to_undirected

from lrgnn.data.batching import GraphStore, split_into_batches, with_round_sizes


@given(st.integers(0, 999), st.lists(st.integers(0, 5), min_size=1, max_size=8))
def test_a_sliced_batch_equals_pygs_collated_and_normalised_one(seed, chosen):
    graph_list = random_graph_list(seed)
    batch = GraphStore(join(graph_list), "cpu").batch(np.array(chosen))
    stock = Batch.from_data_list(
        [
            Data(torch.eye(3)[labels], to_undirected(torch.tensor(edges), num_nodes=len(labels)))
            for labels, edges in (graph_list[index] for index in chosen)
        ]
    )

    def dense(edge_index, weights):
        return torch.zeros(2 * [stock.num_nodes]).index_put_(tuple(edge_index), weights, True)

    assert torch.equal(batch.x, stock.x)
    assert torch.equal(batch.graph_of_node, stock.batch)
    assert torch.equal(batch.node_starts, stock.ptr[:-1])
    assert batch.targets.tolist() == [index % 2 for index in chosen]
    torch.testing.assert_close(
        dense(batch.edge_index, batch.gcn_weights),
        dense(*gcn_norm(stock.edge_index, num_nodes=stock.num_nodes)),
    )


@given(st.integers(1, 300), st.integers(1, 40))
def test_batches_hold_each_graph_once_and_are_of_near_equal_size(count, size):
    batches = split_into_batches(np.arange(count), size)
    lengths = [len(batch) for batch in batches]
    assert np.concatenate(batches).tolist() == list(range(count))
    assert max(lengths) <= min(size, min(lengths) + 1)


@pytest.mark.parametrize("seed", range(3))
def test_round_batches_hold_the_same_graphs_in_few_shapes(seed):
    random = np.random.default_rng(seed)
    sizes, drawn = random.integers(10, 60, 3000), np.array_split(random.permutation(3000), 25)
    batches = with_round_sizes(drawn, sizes)
    assert sorted(np.concatenate(batches)) == list(range(3000))
    assert {sizes[batch].sum() % 64 for batch in batches[:-1]} == {0}
    assert all((new != old).sum() <= 2 for new, old in zip(batches, drawn, strict=True))
