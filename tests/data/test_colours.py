from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support import colour_histogram, join, random_graph_list, whole_batch

from lrgnn.data import colours
from lrgnn.data.features import Features
from lrgnn.nn.colours import ColourBag


def plain_marks(labels, edges, iterations):
    histogram = colour_histogram(labels, edges, iterations)
    return {(colour, k) for colour, count in histogram.items() for k in range(count)}


@given(st.integers(0, 1000))
def test_a_palette_has_the_marks_that_two_training_graphs_share(seed):
    graph_list = random_graph_list(seed, labels=2)
    plain = [plain_marks(*graph, 2) for graph in graph_list]
    counts = Counter(mark for marks in plain[:4] for mark in marks)
    known = {mark for mark, count in counts.items() if count > 1}
    graphs = join(graph_list).coloured(2, np.arange(4))
    batch = whole_batch(graphs)
    assert len(graphs.schema.palette.marks) == len(known)
    found = [set(m.flatten().tolist()) - {len(known)} for m in batch.marks.split(list(batch.sizes))]
    shared = [[len(a & b) for a in found] for b in found]
    assert shared == [[len(a & b & known) for a in plain] for b in plain]


def test_one_hot_attributes_colour_as_their_labels_do_and_measurements_do_not():
    labelled = join(random_graph_list(0, labels=2))
    one_hot = np.eye(2)[labelled.node_features.labels[:, 0]]
    values = np.c_[one_hot, np.random.default_rng(0).random(len(one_hot))]
    attributed = replace(labelled, node_features=Features.of(len(values), values=values))
    first, second = (
        whole_batch(graphs.coloured(2, np.arange(6))).marks.flatten().tolist()
        for graphs in (labelled, attributed)
    )
    assert len(set(first)) == len(set(second)) == len(set(zip(first, second, strict=True))) > 5


def test_a_palette_past_its_limit_keeps_the_commonest(monkeypatch):
    monkeypatch.setattr(colours, "MAX_MARKS", 2)
    palette = colours.Palette.fit(torch.tensor([[9], [9], [9], [5], [5], [-7], [-7], [-7], [1]]))
    assert palette.marks == (-7, 9)
    assert palette.codes(torch.tensor([9, 5, -7, 0, 10])).tolist() == [1, 2, 0, 2, 2]


@pytest.mark.parametrize("training", [range(6), [0]])  # One graph leaves the palette empty.
def test_a_graphs_vector_depends_on_neither_node_order_nor_batch(training):
    graph_list = random_graph_list(3, labels=2)
    labels, edges = graph_list[2]
    order = np.random.default_rng(0).permutation(len(labels))
    graphs = join([*graph_list, (labels[order], order.argsort()[edges])])
    graphs = graphs.coloured(3, np.array(training))
    bag = ColourBag(graphs.schema.palette, 8, 0.5).eval()
    together = bag(whole_batch(graphs))
    torch.testing.assert_close(together[2], together[6])
    torch.testing.assert_close(together[2], bag(whole_batch(graphs, only=[6]))[0])
    assert bool(together.any()) == (len(training) > 1)
