"""The default protocol, its control, and how far its probabilities and intervals hold."""

import runpy

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from support import (
    DEFAULTS,
    chains,
    fit_here,
    molecule_table,
    parts_of,
    random_molecules,
    read,
    run_here,
    tu_files,
    write_files,
)
from torch_geometric.data import Data

from lrgnn.applied.readers.chemistry import parse
from lrgnn.config.compose import configure, typed
from lrgnn.core.calibration import fit_calibration
from lrgnn.core.errors import UserError
from lrgnn.core.task import Classification
from lrgnn.data.batching import batch_size
from lrgnn.predict.export import export
from lrgnn.run.command import train
from lrgnn.run.prepared import Invocation


def test_the_default_recipe_learns_from_end_to_end(tmp_path):
    """Only the counts are smaller than in `python run.py`."""
    fewer = "ops=2", "search.epochs=2", "search.candidate_epochs=1", "tune.epochs=1", "tune.folds=1"
    fewer += "search.folds=1", "tune.trials=2", "train.epochs=3", "logger=none"
    files = tu_files(graphs=120, sizes=15)
    owners = files["TOY_graph_indicator.txt"].split()
    labels = (
        int(graph) % 2 * (node % 3) for node, graph in enumerate(owners)
    )  # They tell the class.
    folder = write_files(
        tmp_path / "in", files | {"TOY_node_labels.txt": "\n".join(map(str, labels))}
    )
    data = (
        "dataset=mutag",
        "dataset.counts=null",
        typed("dataset.path", folder),
        "protocol=crossfit",
    )
    train(configure(*fewer, *data, typed("out", tmp_path)), Invocation())
    result = read(tmp_path / "result.json")
    assert (result["protocol"], result["config"]["train"]["optimizer"]) == ("crossfit", "muon")
    assert [each["learned"] for each in result["supernets"]] == [True] * 4
    assert sorted(pd.read_csv(tmp_path / "predictions.csv").graph) == list(range(1, 121))
    control = result["control"]
    assert min(result["test"]["mean"], control["test"]["mean"]) > 0.7
    assert control["difference"] == pytest.approx(result["test"]["mean"] - control["test"]["mean"])
    page = (tmp_path / "report.html").read_text()
    assert control["verdict"] in page and "and agree on" in page
    assert result["agreement"]["same"].items() <= result["architecture"]["decisions"].items()


def test_changing_a_folds_test_graphs_changes_nothing_that_was_chosen_for_it(tmp_path):
    graphs, runs = [nx.gnm_random_graph(10, 14, seed) for seed in range(100)], []
    for number, graph in enumerate(graphs):
        graph.graph["kind"] = "ab"[number % 2]
    for name in "before", "after":
        options = {"protocol": "crossfit", "protocol.control": None, "ops": 2, "tune.trials": 2}
        model = fit_here(graphs, tmp_path / name, block="paper", **options)
        state = model.folder / "state/evaluate/fold0"
        alpha = [model.alpha.query(f"seed == {seed}").weight.tolist() for seed in (0, 1)]
        fit = read(state.with_suffix(".json"))
        runs.append([alpha[0], model.result["outer_folds"][0], fit["weights_sha256"], alpha[1]])
        for number in parts_of(model)[2]:
            graphs[number].add_edges_from((0, 10 + leaf) for leaf in range(number))
    assert runs[0][:3] == runs[1][:3]
    assert runs[0][3] != runs[1][3]  # The other half's search does see them.


def test_a_control_that_is_the_network_itself_scores_the_same(tmp_path):
    options = "command=finetune", "architecture=dense2", "protocol.control=dense2"
    result = run_here(tmp_path, *options, "protocol=holdout", "train.ensemble=2")
    assert result["control"]["test"] == result["test"]
    assert (result["control"]["difference"], result["control"]["verdict"]) == (0, "undecided")


def test_a_baseline_as_the_control_scores_as_it_does_alone(tmp_path):
    options = "tune.trials=0", "model.head_width=2"
    alone = run_here(tmp_path / "alone", "model=gcnplus", *options)
    control = run_here(tmp_path / "gin", "model=gin", "protocol.control=gcnplus", *options)[
        "control"
    ]
    assert (control["test"], control["parameters"]) == (alone["test"], alone["parameters"])


def test_a_baseline_that_would_see_less_is_no_control(tmp_path):
    (table := tmp_path / "table.csv").write_text(molecule_table())
    options = "dataset=smiles", f"dataset.path='{table}'", "dataset.targets=[hit]"
    with pytest.raises(UserError, match="control=sagpool cannot use the edges' features"):
        run_here(tmp_path / "out", *options, "protocol.control=sagpool")


@pytest.mark.parametrize(
    ("options", "control"),
    [
        ("dataset=nci109", "residual4"),
        ("dataset=paths", "residual4"),
        ("dataset=cora", "gcn2"),
        ("dataset=sst2", "bigru"),
        ("model=gin", None),
        ("model=auto", None),
        ("command=finetune architecture=nci1", None),
    ],
)
def test_only_a_search_has_a_control(options, control):
    assert configure(*options.split()).protocol.control == control


@pytest.mark.parametrize("metric", ["accuracy", "roc_auc"])
def test_calibration_finds_the_scale_that_made_the_labels(metric):
    logits = torch.nn.functional.pad(torch.randn(20_000, 1), (1, 0))
    targets = (torch.rand(20_000) < (2 * logits[:, 1]).sigmoid()).long()
    task = Classification("y", ("a", "b"), metric)
    assert fit_calibration(task, logits, targets, 20_000).slope == pytest.approx(2, abs=0.1)
    rare = (torch.rand(20_000) < 0.1).long()  # whatever the logits say
    chance = fit_calibration(task, logits, rare, 20_000)(logits).softmax(dim=1)[:, 1]
    # A bias would change the decisions, and so only a ranking metric has one.
    assert chance.mean() == pytest.approx(0.1 if metric == "roc_auc" else 0.5, abs=0.01)


def test_probabilities_are_calibrated_alike_everywhere(tmp_path):
    """The labels are random, and the network learns them by heart."""
    table, training = random_molecules(200), {"train.epochs": 15, "train.batch_size": 16}
    model = fit_here(table, tmp_path / "run", architecture="chain2", **training)
    tested, predicted = pd.read_csv(model.folder / "predictions.csv"), model.predict(table)
    chance = predicted.hit_probability_1.to_numpy()
    assert abs(chance - 0.5).mean() < 0.15
    assert chance[parts_of(model)[2]] == pytest.approx(tested.hit_probability_1, abs=1e-5)
    export(configure("command=export", f"checkpoint='{model.folder}'", f"output='{tmp_path}/o'"))
    molecule = parse(table.smiles[0])
    bonds = torch.from_numpy(molecule.bonds).long()
    graph = Data(torch.from_numpy(molecule.atoms).long(), bonds[:, :2].T, bonds[:, 2:])
    for network in model.network, runpy.run_path(f"{tmp_path}/o/model.py")["load"]():
        assert network(graph).softmax(dim=1)[0, 1].item() == pytest.approx(chance[0], abs=1e-5)


def test_an_unfamiliar_molecule_gets_a_prediction_and_no_interval(tmp_path):
    table = random_molecules(200).assign(hit=lambda each: each.smiles.str.len() + 0.5)
    model = fit_here(table, tmp_path, model="trees")
    near, far = model.predict([table.smiles[0], "Clc1ccc2ccccc2c1"]).itertuples()
    assert near.hit_low < near.hit_predicted < near.hit_high and not near.problem
    assert np.isfinite(far.hit_predicted) and np.isnan(far.hit_low) and "unlike" in far.problem


@pytest.mark.parametrize(
    ("graphs", "nodes", "size"),
    [(3300, 30, 128), (890, 39, 64), (940, 284, 32), (150, 18, 32), (12, 60_000, 2)],
)
def test_the_batch_size_follows_the_data(graphs, nodes, size):
    assert batch_size(DEFAULTS.train, chains(graphs, nodes), np.arange(graphs)) == size
