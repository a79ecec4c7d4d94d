import gzip
import json
import zipfile

import numpy as np
import pytest
import torch
from support import read, run_here, whole_batch, write_files
from torch_geometric.data import Data

from lrgnn.compose import configure
from lrgnn.core.errors import UserError
from lrgnn.data.datasets import load_dataset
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
    result = run_here(tmp_path / "out", "dataset=peptides-func", "model=gin")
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
        ({"x": torch.tensor([[1.0], [torch.nan]])}, "Graph 1 of mine: x is not finite"),
        ({"x": torch.ones(2, 3)}, "x has 3 decimal columns, and that of the first graph 1"),
        ({"y": None}, "Graph 1 has no y"),
    ],
)
def test_a_faulty_graph_is_named(fault, message):
    good = {"x": torch.ones(2, 1), "edge_index": PAIR, "y": torch.tensor([0])}
    with pytest.raises(UserError, match=message):
        from_pyg("mine", [Data(**good), Data(**good | fault)], "auto")
