import gzip
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
import torch
from support import DEFAULTS, read, run_here, splits_of, whole_batch, write_files
from torch_geometric import EdgeIndex, transforms
from torch_geometric.data import Data, InMemoryDataset
from torch_geometric.nn.conv.gcn_conv import gcn_norm
from torch_geometric.utils import add_self_loops, to_dense_adj

from lrgnn.config.compose import configure
from lrgnn.core import specs
from lrgnn.core.errors import UserError
from lrgnn.data.datasets import load_dataset
from lrgnn.data.edges import weighted
from lrgnn.data.readers.pyg import from_pyg

PAIR = torch.tensor([[0, 1], [1, 0]])


def write_peptides(folder, sizes):
    folder.mkdir(parents=True, exist_ok=True)
    for part, size in zip(["train", "val", "test"], sizes, strict=True):
        labels = [(torch.arange(10.0).view(1, 10) + n) % 2 for n in range(size)]
        graphs = [(y[:, :9].long().repeat(2, 1), PAIR[:, [0, 0, 1]], PAIR, y) for y in labels]
        torch.save(graphs, folder / f"{part}.pt")


def test_peptides_func_has_its_official_split_and_no_stale_copy(tmp_path, monkeypatch):
    monkeypatch.setenv("LRGNN_DATA", str(tmp_path))
    raw = tmp_path / "pyg/peptides-func/peptides-func/raw"
    write_peptides(raw, [8, 4, 2])
    result = run_here(tmp_path / "out", "dataset=peptides-func", "model=gin", "dataset.group=false")
    assert (result["metric"], result["protocol"]) == ("average_precision", "holdout")
    assert read(tmp_path / "out/splits.json")["splits"][0]["test"] == [12, 13]
    write_peptides(raw, [8, 4, 6])
    assert len(load_dataset(configure("dataset=peptides-func").dataset)) == 18
    assert [path.name for path in raw.parent.iterdir()] == ["raw"]


def test_ppi_tests_on_graphs_that_training_never_sees(tmp_path, monkeypatch):
    monkeypatch.setenv("LRGNN_DATA", str(tmp_path))
    for part, graphs in {"train": 4, "valid": 2, "test": 2}.items():
        nodes = np.arange(3 * graphs)
        links = [{"source": n, "target": n // 3 * 3 + (n + 1) % 3} for n in nodes.tolist()]
        graph = {"directed": True, "multigraph": False, "graph": {}, "links": links}
        graph |= {"nodes": [{"id": node} for node in nodes.tolist()]}
        raw = write_files(tmp_path / "pyg/PPI/raw", {f"{part}_graph.json": json.dumps(graph)})
        np.save(raw / f"{part}_feats.npy", np.eye(2)[nodes // 3 % 2])
        np.save(raw / f"{part}_labels.npy", 1 - np.eye(2)[nodes // 3 % 2])
        np.save(raw / f"{part}_graph_id.npy", nodes // 3 + 1)
    result = run_here(tmp_path / "out", "dataset=ppi", "train.epochs=30", "tune.trials=0")
    assert (result["metric"], result["dataset"]["graphs"]) == ("micro_f1", 8)
    assert read(tmp_path / "out/splits.json")["splits"][0]["test"] == list(range(18, 24))
    assert result["test"]["mean"] > 0.9


def test_molhiv_is_read_from_its_archive(tmp_path, monkeypatch):
    monkeypatch.setenv("LRGNN_DATA", str(tmp_path))
    members = {
        "raw/num-node-list": "2\n1\n3\n",
        "raw/num-edge-list": "1\n0\n2\n",
        "raw/edge": "0,1\n0,1\n1,2\n",
        "raw/graph-label": "0\n1\n0\n",
        "raw/node-feat": "5,0,4,5,3,0,2,0,0\n" * 6,
        "raw/edge-feat": "0,0,0\n" * 3,
    } | {f"split/scaffold/{part}": f"{n}\n" for n, part in enumerate(["test", "valid", "train"])}
    (tmp_path / "ogb").mkdir()
    with zipfile.ZipFile(tmp_path / "ogb/hiv.zip", "w") as archive:
        for name, text in members.items():
            archive.writestr(f"hiv/{name}.csv.gz", gzip.compress(text.encode()))
    graphs = load_dataset(configure("dataset=ogbg-molhiv").dataset)
    assert [part.tolist() for part in graphs.official_split] == [[2], [1], [0]]
    links = [pair for pair in whole_batch(graphs).edge_index.t().tolist() if pair[0] < pair[1]]
    assert (links, graphs.task.metric) == ([[0, 1], [3, 4], [4, 5]], "roc_auc")


def test_a_loader_that_is_not_there_is_named():
    with pytest.raises(UserError, match=r"dataset\.loader=torch_geometric\.datasets\.Nope"):
        load_dataset(
            configure("dataset=pyg", "dataset.loader=torch_geometric.datasets.Nope").dataset
        )


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"edge_index": PAIR + 1}, "Graph 1 of mine: an edge leads to no node"),
        ({"x": torch.tensor([[1.0], [torch.inf]])}, "Graph 1 of mine: x is not finite"),
        ({"x": torch.ones(2, 3)}, "x has 3 decimal columns, and that of the first graph 1"),
        ({"y": None}, "Graph 1 has no y"),
        ({"y": "ham"}, "y of graph 1 must hold real numbers, or in every graph words"),
        ({"edge_index": PAIR / 2}, "edge_index must hold whole numbers"),
        ({"edge_weight": torch.ones(3)}, r"edge_weight has the shape \[3, 1\], not \[2\]"),
        ({"edge_index": None, "face": PAIR}, "FaceToEdge"),
        ({"batch": torch.arange(2)}, "its batch holds several graphs"),
        ({"n_id": torch.arange(2), "batch_size": 1}, "NeighborLoader"),
        ({"x": torch.ones(2, 1, dtype=torch.cfloat)}, "x holds complex64"),
        ({"train_mask": torch.ones(1).bool()}, "needs train_mask and test_mask"),
    ],
)
def test_a_faulty_graph_is_named(fault, message):
    good = {"x": torch.ones(2, 1), "edge_index": PAIR, "y": torch.tensor([0])}
    with pytest.raises(UserError, match=message):
        from_pyg("mine", [Data(**good), Data(**good | fault)], DEFAULTS.dataset)


def weighted_triangle():
    edges = torch.tensor([[0, 1, 1, 2, 0, 2], [1, 0, 2, 1, 2, 0]])
    return Data(torch.eye(3), edges, edge_weight=torch.arange(1.0, 7), y=torch.tensor([0]))


@pytest.mark.parametrize(
    "change",
    [
        transforms.ToSparseTensor(layout=torch.sparse_csr),
        transforms.ToSparseTensor(layout=torch.sparse_coo),
        lambda g: Data(g.x.to_sparse(), g.edge_index.int(), edge_weight=g.edge_weight[:, None]),
        lambda g: Data(g.x.numpy(), g.edge_index.tolist(), edge_weight=g.edge_weight.half()),
        lambda g: Data(g.x, EdgeIndex(g.edge_index), edge_weight=g.edge_weight),
        lambda g: Data(g.x, adj=to_dense_adj(g.edge_index, edge_attr=g.edge_weight)[0]),
    ],
)
@pytest.mark.filterwarnings("ignore:Sparse")
def test_every_form_of_a_graph_is_read_alike(change):
    first, second = (
        from_pyg("g", [g], None) for g in (weighted_triangle(), change(weighted_triangle()))
    )
    links = first.rows != first.columns
    assert np.array_equal(first.columns, second.columns)
    assert np.array_equal(first.node_features.values, second.node_features.values)
    assert (
        first.entry_weights[links].tolist()
        == second.entry_weights[links].tolist()
        == [2, 6, 1, 4, 5, 3]
    )


def test_weights_normalise_as_in_pyg_with_self_loops_of_the_mean_weight():
    graph = weighted_triangle()
    graph.edge_weight = torch.tensor([1.0, 1, 2, 2, 6, 6])
    batch = whole_batch(weighted(from_pyg("g", [graph], None), "adjacency"))
    stock = gcn_norm(
        *add_self_loops(graph.edge_index, graph.edge_weight, 3.0), add_self_loops=False
    )
    torch.testing.assert_close(
        to_dense_adj(batch.edge_index, edge_attr=batch.gcn_weights),
        to_dense_adj(stock[0], edge_attr=stock[1]),
    )


@pytest.mark.parametrize("gap", [-1, torch.nan])
@pytest.mark.parametrize("masked", [True, False])
def test_nodes_with_no_label_are_in_no_split(gap, masked):
    number = torch.arange(60)
    graph = Data(torch.ones(60, 1), PAIR, y=torch.where(number < 40, number % 2, gap))
    if masked:
        graph.train_mask, graph.test_mask = number < 20, number >= 30
    if gap == -1 and masked:  # A class that the masks cover is a class.
        assert from_pyg("g", [graph], DEFAULTS.dataset).task.classes == ("-1", "0", "1")
    graphs = from_pyg("g", [graph], DEFAULTS.dataset.model_copy(update={"missing": (-1,)}))
    (split, *_) = splits_of(graphs, "holdout")
    used = sorted([*split.fold.train, *split.fold.validation, *split.test])
    assert (graphs.task.classes, used) == (
        ("0", "1"),
        [n for n in range(40) if not (masked and 20 <= n < 30)],
    )
    assert not masked or split.test.tolist() == list(range(30, 40))


def toy(sizes):
    return [Data(torch.ones(n, 1), PAIR, y=torch.tensor([n % 2 + 0.5])) for n in sizes]


def by_split(root, split=None):
    return toy({None: range(2, 9), "train": [2, 3, 4], "valid": [5, 6], "test": [7, 8]}[split])


def by_flag(root, train=True):
    return toy([2, 3, 4, 5, 6] if train else [7, 8])


def zinc(root, split="train"):
    """Like CSL, it has one set for every split."""
    return toy(range(2, 9))


class LikeOgb(InMemoryDataset):
    eval_metric = "mae"

    def __init__(self, root):
        super().__init__(root)
        torch.save(self.collate(toy(range(2, 9))), Path(root, "data.pt"))
        self.data, self.slices = torch.load(Path(root, "data.pt"))

    def get_idx_split(self):
        return {"train": torch.arange(3), "valid": torch.arange(3, 5), "test": torch.arange(5, 7)}


@pytest.mark.parametrize(
    ("loader", "split", "metric"),
    [
        (by_split, [[0, 1, 2], [3, 4], [5, 6]], "rmse"),
        (by_flag, [[0, 1, 2, 3, 4], [], [5, 6]], "rmse"),
        (zinc, [], "mae"),
        (LikeOgb, [[0, 1, 2], [3, 4], [5, 6]], "mae"),
    ],
)
def test_a_dataset_class_keeps_its_split_and_its_metric(monkeypatch, loader, split, metric):
    monkeypatch.setitem(specs.handed_over, "my.Loader", loader)
    graphs = load_dataset(configure("dataset=pyg", "dataset.loader=my.Loader").dataset)
    assert (graphs.sizes.tolist(), graphs.task.metric) == (list(range(2, 9)), metric)
    assert [part.tolist() for part in graphs.official_split or ()] == split


def test_a_download_that_was_cut_short_is_named_and_made_again(tmp_path, monkeypatch):
    def loader(root):
        if not (archive := Path(root, "raw.zip")).exists():
            zipfile.ZipFile(archive, "w").close()
        zipfile.ZipFile(archive).close()
        return toy(range(2, 9))

    monkeypatch.setitem(specs.handed_over, "my.Loader", loader)
    write_files(tmp_path / "root", {"raw.zip": b"PK\3\4 half"})
    options = "dataset=pyg", "dataset.loader=my.Loader", f"dataset.path='{tmp_path}/root'"
    assert "raw.zip was cut short" in load_dataset(configure(*options).dataset).notes[0]
