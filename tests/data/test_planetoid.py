import pickle
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy import sparse
from support import predict_here, run_here, write_files
from torch_geometric.io import read_planetoid_data
from torch_geometric.utils import remove_self_loops

from lrgnn.config.compose import configure
from lrgnn.core.errors import UserError
from lrgnn.data.batching import GraphStore
from lrgnn.data.datasets import load_dataset

TOY = (
    "dataset=cora",
    "model=gcn",
    "dataset.counts=null",
    "model.bag_of_words=false",
    "protocol.repeats=2",
    "train.consistency=0",
)


@pytest.fixture
def toy(tmp_path, monkeypatch):
    """Two rings of 320 nodes, one for each class. A node's features are a noisy hint at it."""
    random, labels = np.random.default_rng(0), np.arange(640) % 2
    x, y = (np.eye(2)[labels] + random.normal(size=(640, 2))).astype(np.float32), np.eye(2)[labels]
    test = random.permutation(np.arange(560, 640))
    neighbours = {node: [(node + step) % 640 for step in range(-8, 9, 2)] for node in range(640)}
    parts = {"graph": defaultdict(list, neighbours)}
    for prefix, nodes in {"": np.arange(60), "all": np.arange(560), "t": test}.items():
        parts |= {f"{prefix}x": sparse.csr_matrix(x[nodes]), f"{prefix}y": y[nodes]}
    files = {f"ind.cora.{name}": pickle.dumps(part, 2) for name, part in parts.items()}
    monkeypatch.setenv("LRGNN_DATA", str(tmp_path))
    files["ind.cora.test.index"] = "\n".join(map(str, test)) + "\n"
    return write_files(tmp_path / "planetoid", files)


def assert_equals_pygs(graphs, folder):
    stock = read_planetoid_data(str(folder), graphs.name)
    masks = stock.train_mask, stock.val_mask, stock.test_mask
    for nodes, mask in zip(graphs.official_split, masks, strict=True):
        batch = GraphStore(graphs, "cpu").batch(nodes)
        assert batch.target_nodes.equal(mask.nonzero().flatten())
        assert batch.targets.equal(stock.y[mask])
    assert np.array_equal(graphs.node_features.values, stock.x)
    edges = remove_self_loops(batch.edge_index)[0]
    assert torch.equal(edges.t().unique(dim=0), stock.edge_index.t().unique(dim=0))


def test_the_reader_equals_pygs(toy):
    assert_equals_pygs(load_dataset(configure(*TOY).dataset), toy)


@pytest.mark.filterwarnings("ignore")  # PyG's, on reading pickles from Python 2
@pytest.mark.parametrize("name", ["cora", "citeseer"])
def test_the_reader_equals_pygs_on_the_real_files(real_data, name):
    if not (real_data / f"planetoid/ind.{name}.x").exists():
        pytest.skip(f"LRGNN_DATA has no {name}")
    graphs = load_dataset(configure(f"dataset={name}", "model=gcn").dataset)
    assert_equals_pygs(graphs, real_data / "planetoid")


def test_a_pickle_that_would_run_code_is_refused(toy):
    class Touch:
        def __reduce__(self):
            return Path.touch, (toy / "ran",)

    (toy / "ind.cora.y").write_bytes(pickle.dumps(Touch()))
    with pytest.raises(UserError, match="which is not data"):
        load_dataset(configure(*TOY).dataset)
    assert not (toy / "ran").exists()


def test_nodes_are_classified_with_the_help_of_their_neighbours(toy, tmp_path):
    options = *TOY, "model.layers=2", "tune.trials=0", "train.epochs=20"
    gcn, mlp = (run_here(tmp_path / m, *options, f"model={m}") for m in ("gcn", "mlp"))
    assert (gcn["protocol"], gcn["dataset"]["graphs"]) == ("holdout", 1)
    # One node's features alone give 76% at best.
    assert gcn["test"]["mean"] > 0.9 > mlp["test"]["mean"]


@pytest.mark.parametrize("model", ["autoattend", "gat", "arma", "appnp"])
def test_a_node_classifier_learns_and_predicts_what_it_scored(toy, tmp_path, model):
    options = (
        *TOY,
        "tune.trials=0",
        "train.epochs=25",
        "train.dropout=0",
        "search.candidate_epochs=9",
    )
    result = run_here(tmp_path / "run", *options, f"model={model}", "search.finalists=3")
    predicted = predict_here(tmp_path / "run", toy / "ind.cora.graph").label_predicted
    assert result["test"]["folds"][0] == (predicted == np.arange(640) % 2)[560:].mean() > 0.85


def test_pubmed_is_read_from_the_same_kind_of_files(toy):
    for file in list(toy.iterdir()):
        file.rename(file.with_name(file.name.replace("cora", "pubmed")))
    assert_equals_pygs(load_dataset(configure("dataset=pubmed", TOY[2]).dataset), toy)


def test_consistency_uses_the_test_nodes_but_not_their_labels(toy, tmp_path):
    options = *TOY, "tune.trials=0", "train.epochs=8", "train.consistency=3"
    true = run_here(tmp_path / "true", *options)
    labels = pickle.loads((toy / "ind.cora.ty").read_bytes())
    (toy / "ind.cora.ty").write_bytes(pickle.dumps(1 - labels, 2))
    flipped = run_here(tmp_path / "flipped", *options)
    assert true["validation"] == flipped["validation"]
    assert true["test"]["mean"] == pytest.approx(1 - flipped["test"]["mean"])
