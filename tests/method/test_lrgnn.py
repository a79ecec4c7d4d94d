import numpy as np
import pytest
import torch
from support import (
    AGGREGATORS,
    MERGES,
    READOUTS,
    in_space,
    join,
    random_architecture,
    random_graph_list,
    soft_mixture,
    whole_batch,
)

from lrgnn.core.space import Architecture
from lrgnn.data.batching import GraphStore
from lrgnn.method import supernet as networks
from lrgnn.method.alpha import Alpha
from lrgnn.method.space import make_space
from lrgnn.nn.norm import calibrate
from lrgnn.train.architectures import load_architecture

SHAPES = [("full", 4, 1), ("repeat", 6, 2), ("diverse", 6, 2)]
OPTIONS = [*MERGES, *READOUTS, *AGGREGATORS]


def architecture_with(space, option):
    forced = {d.name: option for d in space.decisions if option in d.options}
    return Architecture({**random_architecture(space, OPTIONS.index(option)), **forced})


def lively(network):
    """Fresh weights shrink the signal until all graphs look alike, and any test would pass."""
    for parameter in network.parameters():
        torch.nn.init.normal_(parameter, mean=0.05, std=0.3)
    return network


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("option", OPTIONS)
def test_a_one_hot_supernet_equals_the_derived_network(shape, option):
    graphs, model = join(random_graph_list(0)), in_space(make_space(*shape))
    architecture = architecture_with(model.space, option)
    supernet = lively(model.supernet(graphs.schema, 8, 0.0))
    derived = model.proposing(architecture).build(graphs.schema)
    assert not derived.load_state_dict(supernet.state_dict(), strict=False).missing_keys
    # Every candidate and connection is computed, and multiplied by its 0 or 1.
    mixture = {
        d.name: {o: torch.tensor(float(o == architecture[d.name])) for o in d.options}
        for d in model.space.decisions
    }
    batch = whole_batch(graphs)
    logits = derived(batch)
    assert logits.std(dim=0).min() > 1e-4
    torch.testing.assert_close(supernet(batch, mixture), logits, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("option", OPTIONS)
def test_predictions_depend_on_neither_node_order_nor_batch(option):
    graph_list, model = random_graph_list(2), in_space(make_space("full", 4, 1))
    graphs, random = join(graph_list), np.random.default_rng(0)
    model = model.proposing(architecture_with(model.space, option)).with_training(dropout=0.5)
    network = lively(model.build(graphs.schema))
    calibrate(network.eval(), [whole_batch(graphs)])
    logits = network.eval()(whole_batch(graphs))
    assert logits.std(dim=0).min() > 1e-4

    orders = [random.permutation(len(labels)) for labels, _ in graph_list]
    shuffled = [
        (labels[order], order.argsort()[edges])
        for (labels, edges), order in zip(graph_list, orders, strict=True)
    ]
    store = GraphStore(graphs, "cpu")
    alone = torch.cat([network(store.batch(np.array([index]))) for index in range(len(graphs))])
    for other in network(whole_batch(join(shuffled))), alone:
        torch.testing.assert_close(other, logits, atol=1e-4, rtol=1e-4)


def test_recomputing_activations_changes_no_gradient(monkeypatch):
    graphs, model = join(random_graph_list(0)), in_space(make_space("full", 4, 1))
    network, alpha = lively(model.supernet(graphs.schema, 8, 0.3)), Alpha(model.space)
    calls, gradients = [], []
    network.cells[0].nodes["5"].register_forward_pre_hook(lambda *_: calls.append(limit))
    for limit in 10**9, 0:
        monkeypatch.setattr(networks, "RECOMPUTE_ABOVE", limit)
        torch.manual_seed(0)
        logits = network(whole_batch(graphs), soft_mixture(alpha))
        leaves = [alpha.logits, *network.parameters()]
        gradients.append(torch.autograd.grad(logits.sin().sum(), leaves))
    assert calls == [10**9, 0, 0]
    torch.testing.assert_close(*gradients, atol=0, rtol=0)


def test_a_derived_network_holds_no_unused_op():
    space, architecture = load_architecture("imdb_binary")
    network = in_space(space, architecture).build(join(random_graph_list(0)).schema)
    assert list(network.cells[0].nodes) == ["1", "2", "3", "4", "6", "9"]
