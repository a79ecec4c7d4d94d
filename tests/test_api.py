import logging
import re
import signal
from concurrent.futures import ThreadPoolExecutor

import hydra
import joblib
import pytest
import torch
from pytorch_lightning import Callback
from support import ROOT, read
from torch_geometric.data import Data

import lrgnn
from lrgnn.core import processes

SMALL = {"budget": "smoke", "ops": 2, "cores": 1, "device": "cpu"}


def star(leaves, **fields):
    edges = torch.stack([torch.zeros(leaves, dtype=torch.long), torch.arange(leaves) + 1])
    return Data(edge_index=edges, num_nodes=leaves + 1, **fields)


def test_the_documented_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/own-data.md").read_text(), re.S)
    names = {}
    with hydra.initialize_config_dir(str(tmp_path), version_base="1.3"):  # a caller's own Hydra
        exec(example.replace("budget=", "cores=1, ops=2, budget="), names)
        assert hydra.compose() == {}
    assert len(names["predictions"]) == 5


def test_several_labels_with_gaps_are_fitted_and_every_graph_gets_a_row(tmp_path):
    ys = [torch.tensor([[n % 2, n % 3 == 0 if n % 5 else torch.nan]]) for n in range(41)]
    graphs = [star(n, y=y) for n, y in enumerate(ys)]
    split = range(25), range(25, 33), range(33, 41)
    model = lrgnn.fit(graphs, split=split, out=tmp_path / "a, é", train={"batch_size": 8}, **SMALL)
    result = read(model.folder / "result.json")
    assert (result["metric"], result["hyperparameters"]["batch_size"]) == ("roc_auc", 8)
    assert read(model.folder / "splits.json")["splits"][0]["test"] == list(split[2])

    broken = Data(edge_index=torch.tensor([[0], [5]]), num_nodes=2)
    rows = lrgnn.load(model.folder / "model").predict([star(3), broken, star(30_000), star(0)])
    assert rows.problem.str.contains("no node").tolist() == [False, True, False, False]
    assert rows.unseen.dropna().tolist() == [0, 1, 0]
    alone = model.predict([star(0)]).y1_probability_1[0]
    assert rows.y1_probability_1[3] == pytest.approx(alone, abs=1e-6)


def test_nodes_of_several_graphs_are_classified(tmp_path):
    graphs = [star(n, y=torch.arange(n + 1).clamp(max=1)) for n in [2, 3, 4] * 3]
    split = range(12), range(12, 24), range(24, 36)
    options = {"model": "gin", "out": tmp_path, "train.epochs": 30, "tune.trials": 0}
    options |= {"train.lr": 0.02}
    rows = lrgnn.fit(graphs, split=split, **SMALL | options).predict(graphs[:2])
    assert rows.y_predicted.tolist() == list("0110111")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"opz": 3}, "no option 'opz'"),
        ({"split": ([0, 1], [1, 2], [3])}, "at most once"),
        ({"dataset": {"metric": "rmse"}}, "does not measure classification"),
        ({"model": {"edge_features": True}}, "has none"),
        ({}, "Class 0 of graphs has 2 graphs"),
    ],
)
def test_a_mistake_is_a_user_error_before_any_work(tmp_path, options, message):
    with pytest.raises(lrgnn.UserError, match=message):
        lrgnn.fit([star(2, y=n % 2) for n in range(4)], out=tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_fit_works_in_a_thread_and_leaves_the_callers_process_alone(tmp_path, monkeypatch):
    def state():
        return (
            dict(joblib.parallel.BACKENDS),
            [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)],
            torch.get_num_threads(),
            torch.get_rng_state().tolist(),
            torch.get_default_dtype(),
            logging.getLogger("pytorch_lightning").level,
        )

    graphs = [star(n, y=n % 2) for n in range(40)]
    torch.set_default_dtype(torch.float64)
    try:
        monkeypatch.setattr(processes.ctypes, "CDLL", None)  # The allocator cannot be reached.
        before = state()
        with ThreadPoolExecutor(1) as pool:
            model = pool.submit(lrgnn.fit, graphs, out=tmp_path, **SMALL).result()
        assert (len(model.predict(graphs)), state()) == (40, before)
    finally:
        torch.set_default_dtype(torch.float32)


def test_ctrl_c_reaches_the_caller_and_still_works_afterwards(tmp_path):
    class Interrupt(Callback):
        def on_train_start(self, *_):
            raise KeyboardInterrupt

    before = signal.getsignal(signal.SIGINT)
    with pytest.raises(KeyboardInterrupt):
        lrgnn.fit(
            [star(n, y=n % 2) for n in range(40)], out=tmp_path, callbacks=[Interrupt], **SMALL
        )
    assert signal.getsignal(signal.SIGINT) == before


def test_the_kernel_reads_one_hot_floats_as_labels(tmp_path):
    graphs = [star(2 + n // 2, y=n % 2) for n in range(40)]
    for graph in graphs:
        graph.x = torch.eye(2)[graph.y].expand(graph.num_nodes, 2)
    model = lrgnn.fit(graphs, model="wloa", out=tmp_path, cores=1)
    assert model.predict(graphs).y_predicted.tolist() == list("01" * 20)
