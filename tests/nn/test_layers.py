import pytest
import torch
from support import AGGREGATORS, READOUTS, join, random_graph_list, whole_batch
from torch_geometric import nn as pyg
from torch_geometric.utils import remove_self_loops

from lrgnn.method.ops import make_aggregator, make_readout
from lrgnn.method.readouts import pool_top
from lrgnn.nn.functional import dropout, propagate
from lrgnn.nn.norm import BatchNorm, calibrate

HIDDEN = 8


@pytest.fixture
def batch():
    return whole_batch(join(random_graph_list(1)))


@pytest.fixture
def x(batch):
    return torch.randn(len(batch.x), HIDDEN, requires_grad=True)


def assert_same(ours, stock, leaves):
    torch.testing.assert_close(ours, stock)
    gradients = [torch.autograd.grad(y.sin().sum(), leaves) for y in (ours, stock)]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("name", ["gcn", "gin", "sage", "gat"])
def test_an_aggregator_equals_stock_pyg(name, batch, x):
    ours = make_aggregator(AGGREGATORS[name], HIDDEN)
    if name == "gcn":
        stock = pyg.GCNConv(HIDDEN, HIDDEN)
        stock.lin.weight, stock.bias = ours.linear.weight, ours.linear.bias
    elif name == "gin":
        stock = pyg.GINConv(ours.mlp)
    elif name == "sage":
        stock = pyg.SAGEConv(HIDDEN, HIDDEN, normalize=True)
        stock.lin_l, stock.lin_r = ours.neighbours, ours.root
    else:
        stock = pyg.GATConv(HIDDEN, HIDDEN // 4, heads=4)
        for part, module in [*ours.conv.named_children(), *ours.conv._parameters.items()]:
            setattr(stock, part, module)
    for parameter in ours.parameters():
        torch.nn.init.normal_(parameter, std=0.5)
    edge_index = remove_self_loops(batch.edge_index)[0]
    assert_same(ours(x, batch), stock(x, edge_index), [x, *ours.parameters()])


@pytest.mark.parametrize("name", READOUTS)
def test_a_readout_equals_stock_pyg(name, batch, x):
    ours, index = make_readout(READOUTS[name], HIDDEN), batch.graph_of_node

    def sort():
        top = pyg.SortAggregation(10)(x, index).view(len(batch), 10, HIDDEN).transpose(1, 2)
        return ours.linear(torch.nn.functional.elu(ours.convolution(top)).flatten(1))

    stock = {
        "gmean": lambda: pyg.global_mean_pool(x, index),
        "gmax": lambda: pyg.global_max_pool(x, index),
        "gsum": lambda: pyg.global_add_pool(x, index),
        "gsort": sort,
        "gatt": lambda: torch.stack(
            [(ours.pool.gate_nn(g).softmax(0) * g).sum(0) for g in x.split(batch.sizes.tolist())]
        ),
        "set2set": lambda: ours.linear(ours.pool(x, index)),
        "mema": lambda: ours.linear(pyg.MultiAggregation(["mean", "max"])(x, index)),
    }
    assert_same(ours(x, batch), stock[name](), [x, *ours.parameters()])


def test_sorting_breaks_ties_by_the_other_channels():
    batch = whole_batch(join(random_graph_list(0, sizes=[3])))
    x = torch.tensor([[1.0, 0], [3, 0], [0, 2]])
    assert pool_top(x, batch, 4).tolist() == [[[0, 2], [3, 0], [1, 0], [0, 0]]]


@pytest.mark.parametrize("rate", [0.1, 0.5, 0.9])
def test_dropout_drops_its_rate_in_every_channel_and_keeps_the_mean(rate):
    x = torch.ones(20001, 7)
    dropped = dropout(x, rate, training=True)
    assert dropped.unique().tolist() == pytest.approx([0, 1 / (1 - rate)])
    assert (dropped == 0).float().mean(0).tolist() == pytest.approx([rate] * 7, abs=0.015)
    assert torch.equal(dropout(x, rate, training=False), x)


def test_batch_norm_stores_statistics_only_when_calibrated_and_takes_a_single_row():
    norm = BatchNorm(1)
    calibrate(norm.eval(), [torch.tensor([[1.0], [3.0]]), torch.tensor([[5.0], [7.0]])])
    assert norm.train()(torch.tensor([[0.0], [80.0]])).flatten().tolist() == pytest.approx([-1, 1])
    assert (norm.running_mean.item(), norm.running_var.item()) == (4, 2)
    assert norm(torch.tensor([[6.0]])).item() == pytest.approx(2**0.5, abs=1e-4)


def test_propagation_gives_learned_weights_their_gradient(batch, x):
    weights = batch.gcn_weights.clone().requires_grad_()
    sources, targets = batch.edge_index
    plain = torch.zeros_like(x).index_add(0, targets, x[sources] * weights.unsqueeze(1))
    assert_same(propagate(x, batch, weights), plain, [x, weights])
