"""Saved models and finished runs: whose code they may run, and that damage and edits are seen."""

import json
import sys
import time

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from scipy import sparse
from support import molecule_table, read, run_here, write_files

import lrgnn
from lrgnn.applied.explain.command import explain
from lrgnn.applied.inputs import predict
from lrgnn.applied.learners.forest import Forest
from lrgnn.applied.learners.tree_arrays import Tree, boost
from lrgnn.applied.readers import labelled_rows
from lrgnn.config.compose import configure
from lrgnn.core import origin, parallel
from lrgnn.run.command import train
from lrgnn.run.prepared import Invocation
from lrgnn.run.refit import refit

DATA = "dataset=smiles", "dataset.path=t.csv", "dataset.targets=size", "tune.trials=0"
CHAIN = "command=finetune", "architecture=chain2"


@pytest.fixture
def trained(tmp_path, monkeypatch):
    monkeypatch.chdir(write_files(tmp_path, {"t.csv": molecule_table()}))
    run_here(tmp_path / "a", *DATA, *CHAIN)
    return tmp_path / "a"


def start(*options):
    config = configure("checkpoint=a", "logger=none", *options)
    if config.command in ("predict", "explain"):
        return {"predict": predict, "explain": explain}[config.command](config)
    return (refit if config.command == "refit" else train)(config, Invocation())


TRAINING = [("command=finetune", *DATA, "out=b"), ("command=refit", "out=b")]
APPLYING = [
    (f"command={c}", "input=t.csv", f"output=o.{e}")
    for c, e in [("predict", "csv"), ("explain", "html")]
]


@pytest.mark.parametrize(
    ("options", "key"),
    [(each, key) for each in TRAINING for key in ("optimizer", "scheduler")]
    + [(each, "op") for each in (*TRAINING, *APPLYING)],
)
def test_no_command_imports_a_stored_name_without_trust(trained, options, key):
    write_files(trained.parent, {"stranger.py": "class It: pass"})
    saved = read(path := trained / "model/model.json")
    if key == "op":
        saved["architecture"]["classes"] = {"merge": {"sum": {"_target_": "stranger.It"}}}
    else:
        saved["training"][key] = "stranger.It"
    path.write_text(json.dumps(saved))
    with pytest.raises(lrgnn.UserError, match=r"stranger\.It.*trust=true"):
        start(*options)
    assert "stranger" not in sys.modules


def test_weights_damaged_at_their_full_length_are_refused_and_then_repaired(trained):
    whole = (path := trained / "model/weights.safetensors").read_bytes()
    path.write_bytes(whole[:-400] + bytes(400))
    with pytest.raises(lrgnn.UserError, match="damaged"):
        lrgnn.load(trained)
    run_here(trained, *DATA, *CHAIN)
    assert path.read_bytes() == whole
    path.unlink()
    with pytest.raises(lrgnn.UserError, match="damaged"):
        lrgnn.load(trained)


def test_a_forest_whose_branches_loop_is_refused():
    tree = Tree(np.array([0, -1, -1]), np.zeros(3), np.array([2, 0, 0]), np.ones((3, 1)))
    weights = Forest.of([[tree]]).state_dict() | {"rights": torch.zeros(3, dtype=torch.int32)}
    with pytest.raises(ValueError, match="lead nowhere"):
        Forest().load_state_dict(weights)


def test_a_result_stays_until_its_successor_is_written(tmp_path, monkeypatch):
    earlier = run_here(tmp_path, "command=search")
    monkeypatch.setattr("lrgnn.run.outputs.write_tested", lambda *_: sys.exit())
    with pytest.raises(SystemExit):
        run_here(tmp_path)
    assert read(tmp_path / "result.json") == earlier


def test_a_reused_run_says_so_and_an_edited_op_is_refused(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    options = "+aggregator.own._target_=edited.Op", "command=search"

    def with_code(body):
        code = f"import torch\nclass Op(torch.nn.Module):\n def forward(self, x, edges): {body}"
        write_files(tmp_path, {"edited.py": code})
        sys.modules.pop("edited", None)
        run_here(tmp_path / "a", *options)

    with_code("return x")
    with_code("return x  # with a comment")
    assert "result is reused" in capsys.readouterr().out
    with pytest.raises(lrgnn.UserError, match=r"code of edited\.Op has changed"):
        with_code("return 2 * x")


def test_a_result_names_its_source_and_an_edited_source_does_not_reuse_it(tmp_path, monkeypatch):
    versions = run_here(tmp_path, "model=mlp")["versions"]
    assert (versions["lrgnn"], versions["source"]) == (origin.VERSION, origin.source_digest())
    monkeypatch.setattr("lrgnn.run.folder.source_digest", lambda: "edited")
    with pytest.raises(lrgnn.UserError, match="source code of lrgnn has changed"):
        run_here(tmp_path, "model=mlp")
    monkeypatch.setattr("lrgnn.run.folder.VERSION", "a later one")
    assert run_here(tmp_path, "model=mlp")["test"]


def test_a_refit_takes_another_file_but_not_another_task(trained):
    more = molecule_table() + "CCO,active,1.5\n"
    other = pd.read_csv("t.csv").assign(size=lambda table: table.hit).to_csv(index=False)
    write_files(trained.parent, {"more.csv": more, "other.csv": other})
    start("command=refit", "dataset.path=more.csv", "out=b")
    assert read(trained.parent / "b/result.json")["refit"]["examples"] == 61
    with pytest.raises(lrgnn.UserError, match="chosen for regression of size"):
        start("command=refit", "dataset.path=other.csv", "out=c")


def test_one_core_starts_no_workers_and_times_count_from_the_start(tmp_path, monkeypatch):
    monkeypatch.chdir(write_files(tmp_path, {"t.csv": molecule_table()}))
    monkeypatch.setattr(labelled_rows, "_CHUNK_ROWS", 5)
    monkeypatch.setattr(parallel, "ProcessPoolExecutor", None)
    config = configure(*DATA, *CHAIN, "budget=smoke", "logger=none", "out=a")
    train(config, Invocation(started=time.time() - 1000))
    assert read(tmp_path / "a/result.json")["seconds"]["total"] > 1000


def test_prediction_survives_a_bad_cell_and_reports_what_it_changed(tmp_path):
    def graph(size, charge=1):
        made = nx.path_graph(size)
        made.graph["y"] = size + 0.5
        nx.set_node_attributes(made, charge, "charge")
        return made

    options = {"architecture": "chain2", "budget": "smoke", "cores": 1, "tune": {"trials": 0}}
    model = lrgnn.fit([graph(3 + n) for n in range(30)], out=tmp_path, **options)
    looped = graph(5)
    looped.add_edge(0, 0, colour="red")
    with pytest.warns(UserWarning) as caught:
        rows = model.predict([graph(4), graph(4, "n.d."), looped])
    assert rows.y_predicted.notna().tolist() == [True, False, True]
    assert rows.problem[1] == "'n.d.' in charge is not a number"
    notes = [str(each.message) for each in caught]
    assert notes == ["1 self-loop was dropped.", "the model ignores the edges' colour."]


@pytest.mark.parametrize(
    "parameters",
    [{"boosting": "rf", "bagging_freq": 1, "bagging_fraction": 0.5}, {"linear_tree": True}],
)
def test_trees_that_tensors_cannot_express_are_refused(parameters):
    pytest.importorskip("lightgbm")
    x = np.random.default_rng(0).random((200, 3))
    with pytest.raises(lrgnn.UserError, match="not the plain sum"):
        boost(sparse.csr_matrix(x), x[:, 0], 5, parameters | {"objective": "regression"}, float)
