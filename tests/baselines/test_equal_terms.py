"""PyG's models as baselines, a limit on the parameters, and the user's own metric."""

import zipfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn import metrics
from support import (
    fit_here,
    join,
    learner_of,
    random_graph_list,
    read,
    run_here,
    whole_batch,
    write_files,
)
from torch_geometric import nn as pyg
from torch_geometric.data import Data
from torch_geometric.datasets import TUDataset
from torch_geometric.loader import DataLoader

import lrgnn
from lrgnn.core.trust import Trust
from lrgnn.data.targets import with_metric
from lrgnn.train.learner import make_learner
from lrgnn.train.saved import load_model

GRAPHS = join(random_graph_list(0))


def weighted_paths(count=60):
    random = torch.Generator().manual_seed(0)

    def graph(label):
        edges = torch.tensor([[0, 1, 1, 2], [1, 0, 2, 1]])
        features = torch.rand(2, 1, generator=random).repeat_interleave(2, dim=0)
        return Data(torch.rand(3, 2, generator=random) + label, edges, features, y=label)

    return [graph(number % 2) for number in range(count)]


class Whole(torch.nn.Module):
    def __init__(self, in_channels, out_channels):
        super().__init__()
        self.conv = pyg.GCNConv(in_channels, out_channels)

    def forward(self, data):
        return pyg.global_max_pool(self.conv(data.x, data.edge_index), data.batch)


def wrong(truth, predicted):
    return float(np.mean(truth != predicted))


def test_a_pyg_model_computes_what_it_does_alone():
    network = learner_of("model=pyg", "model.layers=3").build(GRAPHS.schema).eval()
    model, batch = network.encoder.model.op, whole_batch(GRAPHS)
    assert (type(model), model.num_layers) == (pyg.GraphSAGE, 3)
    nodes = model(network.embed(batch.x), batch.links)
    expected = network.logits(network.norm(pyg.global_add_pool(nodes, batch.graph_of_node)), batch)
    torch.testing.assert_close(network(batch), expected)


@pytest.mark.parametrize(
    ("network", "has_edges"),
    [
        (partial(pyg.GAT, heads=2, norm="batch_norm"), True),
        (partial(pyg.AttentiveFP, num_timesteps=2), True),
        (pyg.GIN, False),
        (pyg.MLP, False),
        (Whole, True),
    ],
)
def test_a_whole_model_is_trained_saved_and_built_again(tmp_path, network, has_edges):
    graphs = weighted_paths()
    model = fit_here(graphs, tmp_path, model="pyg", **{"model.network": network})
    assert bool(read(tmp_path / "model/model.json")["schema"]["edges"]) == has_edges
    opened, tested = (
        lrgnn.load(tmp_path, trust=network is Whole),
        pd.read_csv(tmp_path / "predictions.csv"),
    )
    again = opened.predict(graphs).y_probability_1[tested.graph]
    assert again.tolist() == pytest.approx(tested.y_probability_1.tolist(), abs=1e-5)
    built = lrgnn.build(model.architecture, graphs, trust=True)
    assert sum(map(torch.numel, built.parameters())) == model.result["parameters"]


@pytest.mark.parametrize("options", [["model=gin"], ["model=pyg"], ["protocol.control=chain1"]])
def test_the_widest_network_within_the_limit_is_trained(tmp_path, options):
    result = run_here(tmp_path, *options, "model.max_parameters=9000")
    saved, _ = load_model(tmp_path, Trust())
    learner = make_learner(saved.model, saved.training).restored(saved.architecture, "", Trust())
    wider = learner.with_training(hidden=result["hyperparameters"]["hidden"] + 4)
    assert result["parameters"] <= 9000 < wider.parameters(saved.schema)
    assert "hidden" not in result["trials"][0]
    assert 6500 < (result["control"] or result)["parameters"] <= 9000


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("model=gin", "too few: at hidden size 4"),
        ("train.hidden=8", "leave out train.hidden"),
        ("model=wloa", "needs a network"),
    ],
)
def test_a_limit_that_cannot_hold_is_refused(tmp_path, option, cause):
    with pytest.raises(lrgnn.UserError, match=cause):
        run_here(tmp_path, "model.max_parameters=10", option)


def test_an_own_cost_makes_the_choices_that_its_opposite_does(tmp_path):
    options = {"ops": 1, "tune.trials": 2, "train.epochs": 3, "search.seeds": 2}
    own, usual = (
        fit_here(weighted_paths(), tmp_path / str(n), dataset={"metric": m}, **options).result
        for n, m in enumerate([wrong, "accuracy"])
    )
    assert (own["sign"], own["architecture"]) == (-1, usual["architecture"])
    assert own["hyperparameters"] == usual["hyperparameters"]
    for part in "validation", "test":
        assert own[part]["mean"] == pytest.approx(1 - usual[part]["mean"])
    assert own["control"]["difference"] == pytest.approx(-usual["control"]["difference"])
    assert len(lrgnn.load(tmp_path / "0").predict(weighted_paths(2))) == 2  # without trust


@pytest.mark.parametrize(
    ("name", "sign"), [("log_loss", -1), ("roc_auc_score", 1), ("cohen_kappa_score", 1)]
)
def test_scikit_learns_functions_get_the_predictions_that_they_expect(name, sign):
    task = with_metric(GRAPHS.task, GRAPHS.targets, f"sklearn.metrics.{name}", False)
    logits = torch.randn(len(GRAPHS), 2)
    given = logits.argmax(1) if "kappa" in name else logits.softmax(1)[:, 1]
    expected = getattr(metrics, name)(GRAPHS.targets, given)
    assert task.sign == sign
    assert task.score(logits, torch.from_numpy(GRAPHS.targets)) == pytest.approx(expected)


def test_calibrate_measures_any_batch_norm_and_leaves_the_mode_alone():
    network, batches = (
        torch.nn.Sequential(torch.nn.Dropout(), torch.nn.BatchNorm1d(2)),
        torch.rand(3, 9, 2),
    )
    lrgnn.calibrate(network, batches)
    torch.testing.assert_close(network[1].running_mean, batches.mean(dim=(0, 1)))
    assert (network[1].training, network[1].momentum) == (True, 0.1)

    graphs = weighted_paths()
    built, loader = lrgnn.build("chain2", graphs), DataLoader(graphs, len(graphs))
    expected = built.train()(batch := next(iter(loader)))
    lrgnn.calibrate(built, loader)
    torch.testing.assert_close(built.eval()(batch), expected, atol=0.02, rtol=0.05)


def test_the_embedding_is_what_the_head_reads_and_build_keeps_its_size(tmp_path):
    graphs = weighted_paths()
    model = fit_here(graphs, tmp_path, architecture="chain1", train={"hidden": 12})
    vectors = model.embed([*graphs[:4], Data(torch.ones(2, 2), torch.tensor([[0], [7]]))])
    assert vectors.shape == (5, 12) and np.isnan(vectors[4]).all()
    logits = model.network.network.logits(torch.from_numpy(vectors[:4]), None)
    expected = model.network(next(iter(DataLoader(graphs, 4))))
    torch.testing.assert_close(model.network.schema.calibration(logits), expected)
    for source in tmp_path, tmp_path / "architecture.json", model.result["architecture"]:
        assert lrgnn.build(source, graphs).network.head.out_features == 12
    assert lrgnn.build(tmp_path, graphs, train={"hidden": 8}).network.head.out_features == 8


def test_a_model_of_a_named_dataset_predicts_its_name_and_pygs_form_of_it(tmp_path, real_data):
    model = fit_here("mutag", tmp_path / "run", architecture="chain2", protocol="holdout")
    with zipfile.ZipFile(real_data / "tu/MUTAG.zip") as archive:
        names = [name for name in archive.namelist() if name.endswith(".txt")]
        write_files(tmp_path / "MUTAG/raw", {Path(n).name: archive.read(n) for n in names})
    with pytest.warns(UserWarning, match="ignores edge_attr"):
        by_name, one_hot = map(model.predict, ["mutag", TUDataset(tmp_path, "MUTAG")])
    assert by_name.label_probability_1.std() > 0
    assert by_name.label_probability_1.tolist() == pytest.approx(
        one_hot.label_probability_1.tolist()
    )
