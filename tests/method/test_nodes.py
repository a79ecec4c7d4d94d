"""LRGNN where the examples are nodes."""

import runpy

import networkx as nx
import numpy as np
import pytest
import torch
from support import fit_here, read, run_here
from torch_geometric.data import Batch, Data

import lrgnn
from lrgnn.config.compose import configure
from lrgnn.data.datasets import load_dataset
from lrgnn.predict.export import export

SMALL = "dataset=distances", "dataset.graphs=20", "dataset.hops=3"


def cycles(count, size, measured=False):
    """With masks, and a target that follows from the features."""
    random, graphs = torch.Generator().manual_seed(0), []
    edges = torch.tensor(list(nx.cycle_graph(size).to_directed().edges)).T
    for _ in range(count):
        x, part = torch.randn(size, 2, generator=random), torch.arange(size) % 4
        masks = {"train_mask": part < 2, "val_mask": part == 2, "test_mask": part == 3}
        graphs.append(Data(x, edges, y=x[:, 0] if measured else (x[:, 0] > 0).long(), **masks))
    return graphs


def test_the_generated_targets_are_the_distances_that_networkx_finds():
    graphs = load_dataset(configure(*SMALL).dataset)
    forest = nx.Graph(zip(graphs.rows.tolist(), graphs.columns.tolist(), strict=True))
    marks = np.flatnonzero(graphs.node_features.labels[:, 0]).tolist()
    distances = nx.multi_source_dijkstra_path_length(forest, marks)
    assert graphs.targets.tolist() == [min(distances[node], 4) for node in range(800)]


@pytest.mark.parametrize(
    "search",
    [
        "gumbel",
        "softmax",
        "drnas",
        "darts_pt",
        "measured",
        "policy",
        "evolution",
        "random",
        "bayes",
        "halving",
    ],
)
def test_every_search_finds_cells_with_no_readout(tmp_path, search):
    block = "modern" if search in ("policy", "halving") else "paper"
    run_here(tmp_path, *SMALL, "command=search", f"search={search}", f"block={block}")
    decisions = read(tmp_path / "architecture.json")["decisions"]
    assert "node1_merge" in decisions and "readout" not in decisions
    assert "readout" not in (tmp_path / "alpha.csv").read_text()


@pytest.mark.parametrize(("count", "block"), [(1, "paper"), (5, "modern")])
def test_it_is_the_default_and_predicts_embeds_and_exports_a_row_for_each_node(
    tmp_path, count, block
):
    graphs = cycles(count, 200 // count, measured=count > 1)
    model = fit_here(graphs, tmp_path / "run", ops=2, block=block)
    settings = model.result["config"]["model"]
    assert (settings["name"], settings["block"]) == ("lrgnn", block)
    assert model.result["control"]["name"] == "residual4"
    assert len(model.predict(graphs)) == len(model.embed(graphs)) == 200
    export(configure("command=export", f"checkpoint='{model.folder}'", f"output='{tmp_path}/out'"))
    exported, batch = (
        runpy.run_path(f"{tmp_path}/out/model.py")["load"](),
        Batch.from_data_list(graphs),
    )
    torch.testing.assert_close(exported(batch), model.network(batch), atol=1e-3, rtol=1e-3)
    assert len(exported(batch)) == 200
    with pytest.raises(lrgnn.UserError, match="found for nodes"):
        fit_here("rings", tmp_path / "graphs", architecture=str(model.folder / "architecture.json"))


@pytest.mark.parametrize(("count", "block"), [(1, "paper"), (5, "modern")])
def test_the_labels_of_test_nodes_change_nothing_that_is_chosen_or_trained(tmp_path, count, block):
    def trained(name, graphs):
        options = {"ops": 2, "block": block, "tune.trials": 2, "protocol.control": None}
        model = fit_here(graphs, tmp_path / name, **options)
        chosen = [model.result[key] for key in ("architecture", "trials", "validation")]
        return chosen, model.alpha.to_dict(), model.predict(graphs).to_dict(), model.result["test"]

    graphs, flipped = cycles(count, 200 // count), cycles(count, 200 // count)
    for graph in flipped:
        graph.y[graph.test_mask] = 1 - graph.y[graph.test_mask]
    (*first, score), (*second, other_score) = trained("a", graphs), trained("b", flipped)
    assert repr(first) == repr(second)
    assert score["mean"] == pytest.approx(1 - other_score["mean"])


def test_a_named_architecture_is_built_without_its_readout_for_nodes():
    graphs = cycles(2, 20)
    assert lrgnn.build("residual2", graphs)(Batch.from_data_list(graphs)).shape == (40, 2)
