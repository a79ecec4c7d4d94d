from dataclasses import replace

import numpy as np
import pytest
import torch
from support import learner_of, tu_files, whole_batch, write_files

from lrgnn.core.errors import UserError
from lrgnn.data import batching
from lrgnn.data.features.encoding import Encoding, Features
from lrgnn.data.readers.tu import read_tu

FILES = {
    "G_A.txt": "1,2\n2,1\n3,4\n",
    "G_graph_indicator.txt": "1\n1\n2\n2\n",
    "G_graph_attributes.txt": "1.5\n-2\n",
    "G_node_labels.txt": "7\n9\n9\n8\n",
    "G_node_attributes.txt": "10, 0.5\n30, 0\n50, 1\n20, 0\n",
    "G_edge_labels.txt": "3\n4\n5\n",
    "G_edge_attributes.txt": "0.1\n0.2\n0.3\n",
}


def test_features_are_fitted_on_the_training_graphs_alone(tmp_path):
    graphs = read_tu(write_files(tmp_path, FILES)).fitted_on(np.array([0]))
    batch = whole_batch(graphs)
    assert batch.x.tolist() == [[1, 0, -1, 0.5], [0, 1, 1, 0], [0, 1, 3, 1], [0, 0, 0, 0]]
    assert (graphs.task.kind, graphs.schema.task.means) == ("regression", (1.5,))
    edges = dict(zip(map(tuple, batch.edge_index.t().tolist()), batch.edge_x, strict=True))
    found = torch.stack([edges[pair] for pair in [(0, 1), (1, 0), (2, 3), (3, 2)]])
    expected = [[1, 0, 0.1], [0, 1, 0.2], [0, 0, 0.3], [0, 0, 0.3]]
    torch.testing.assert_close(found, torch.tensor(expected))


def test_an_unseen_degree_takes_the_nearest_and_is_counted():
    encoding = Encoding.fit(Features.of(3, np.array([1, 2, 7])), degrees=True)
    new = Features.of(6, np.array([0, 1, 2, 4, 5, 99]))
    assert encoding.codes(new).flatten().tolist() == [0, 0, 1, 1, 2, 2]
    assert encoding.unseen(new).tolist() == [True, False, False, True, True, True]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("node_attributes", "1, 2\n\n3, nan\n1, 1\n1, 1\n", "line 3: expected two finite numbers"),
        ("edge_attributes", "1\n1e39\n1\n", "line 2: expected one finite number"),
        ("edge_labels", "1\n2\n", "there are 3 edges and 2 labels"),
    ],
)
def test_a_fault_in_the_features_is_named(tmp_path, name, text, message):
    with pytest.raises(UserError, match=message):
        read_tu(write_files(tmp_path, FILES | {f"G_{name}.txt": text}))


def test_labels_that_are_really_identifiers_are_refused():
    with pytest.raises(UserError, match="past the limit"):
        Encoding.fit(Features.of(20_001, np.arange(20_001)))


def test_predicting_needs_no_labels_and_no_edges(tmp_path):
    files = tu_files() | {"TOY_A.txt": "", "TOY_graph_labels.txt": "broken"}
    assert (len(graphs := read_tu(write_files(tmp_path, files), None)), graphs.edges) == (40, 0)


@pytest.mark.parametrize(("offset", "unit"), [(0, 1e-12), (0.5, 1e-9), (1.7e12, 1), (0, 1e30)])
def test_numbers_keep_their_differences_at_any_scale(offset, unit):
    features = Features.of(3, values=offset + unit * np.array([1.0, 2, 4])).narrowed()
    first, second, third = Encoding.fit(features).standardised(features).flatten()
    assert third - first > 0.9
    assert (second - first) / (third - first) == pytest.approx(1 / 3, rel=1e-3)


@pytest.mark.parametrize("model", ["lrgnn", "gin", "autoattend"])
def test_many_labels_are_looked_up_and_give_what_one_hot_columns_do(tmp_path, monkeypatch, model):
    graphs = read_tu(write_files(tmp_path, FILES))
    graphs = replace(graphs, entry_features=None) if model == "autoattend" else graphs
    graphs = graphs.fitted_on(np.array([0]))
    drawn = ("command=finetune", "architecture=random", "seed=1") * (model != "gin")
    network = learner_of(f"model={model}", *drawn).build(graphs.schema)
    dense = network(whole_batch(graphs))
    monkeypatch.setattr(batching, "MAX_ONE_HOT", 1)
    assert whole_batch(graphs).x.shape == (4, 2)
    torch.testing.assert_close(network(whole_batch(graphs)), dense, atol=1e-4, rtol=1e-4)
