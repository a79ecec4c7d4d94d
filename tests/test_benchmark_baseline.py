"""The benchmark's "same model" really is the same."""

import torch
from support import join, learner_of, random_graph_list, stock_lstm_weights, whole_batch
from torch_geometric.data import Batch

from benchmarks.plain import PlainNetwork, to_pyg


def copy_merge(ours, plain):
    plain.linear = ours.linear
    if plain.name == "att":
        plain.score.weight.data = ours.scorer.unsqueeze(0)
    if plain.name == "lstm" and ours.scorer:
        for name, value in stock_lstm_weights(ours.scorer).items():
            plain.jump.get_parameter(name).data = value


def test_the_baseline_computes_what_lrgnn_does_with_the_authors_settings():
    graphs = join(random_graph_list(0))
    model = learner_of("ops=3", "experiment=authors")
    options = {decision.name: decision.options for decision in model.space.decisions}
    ours, plain = (
        model.supernet(graphs.schema, 8, 0.0),
        PlainNetwork(options, 3, graphs.schema.nodes.width, 8),
    )
    for parameter in ours.parameters():
        torch.nn.init.normal_(parameter, mean=0.05, std=0.3)

    *nodes, last = ours.cells[0].nodes.values()
    last.postprocess[2].bias.data[-1] = 9  # no ties at zero, which PyG's sort breaks by node order
    plain.preprocess, plain.postprocess = ours.preprocess, last.postprocess
    plain.head, plain.classifier = ours.head, ours.classifier
    for node, merges in zip([*nodes, last], plain.merges, strict=True):
        for name, merge in merges.items():
            copy_merge(node.merge.candidates[name], merge)
    for node, convolution, norm in zip(nodes, plain.convolutions, plain.norms, strict=True):
        linear = node.aggregator.candidates["gcn"].linear
        convolution.lin.weight, convolution.bias = linear.weight, linear.bias
        norm.load_state_dict(node.norm.state_dict())
    for name, readout in plain.readouts.items():
        readout.load_state_dict(ours.readout.candidates[name].state_dict())

    weights = {name: torch.randn(len(choices)).softmax(0) for name, choices in options.items()}
    mixture = {name: dict(zip(options[name], w, strict=True)) for name, w in weights.items()}
    logits = ours(whole_batch(graphs), mixture)
    assert logits.std(dim=0).min() > 0.01
    expected = plain(Batch.from_data_list(to_pyg(graphs)), weights)
    torch.testing.assert_close(logits, expected, atol=1e-4, rtol=1e-4)
