"""Users' own parts, through the whole pipeline."""

import json
import re
import runpy
import shlex
import sys
from functools import partial

import pandas as pd
import pytest
import pytorch_lightning as pl
import torch
from forked import forked
from support import (
    FEW_OPS,
    ROOT,
    TINY,
    many_tu_files,
    predict_here,
    read,
    run_here,
    write_files,
)
from torch_geometric import nn as pyg
from torch_geometric import transforms
from torch_geometric.data import Batch, Data

import lrgnn

PAGE = (ROOT / "docs/extending.md").read_text()
CODE = "\n\n".join(re.findall(r"```python\n(.*?)```", PAGE, re.S)).replace("), 30\n", "), 2\n")
SMALL = {"budget": "smoke", "ops": 2, "cores": 1, "device": "cpu", "tune": {"trials": 1}}
SMALL |= {"search.incumbents": False}


@pytest.fixture
def mine(tmp_path, monkeypatch):
    monkeypatch.chdir(write_files(tmp_path, {"mine.py": CODE}))
    yield tmp_path
    sys.modules.pop("mine", None)


def paths_and_rings(count=40):
    def graph(nodes, ring):
        first = torch.arange(nodes - 1 + ring)
        edges = torch.stack([first, (first + 1) % nodes])
        x, pos = torch.arange(nodes).unsqueeze(1) % 2, torch.rand(nodes, 2)
        return Data(x, torch.cat([edges, edges.flip(0)], 1), y=torch.tensor([ring]), pos=pos)

    return [graph(4 + number // 2, number % 2) for number in range(count)]


@pytest.mark.parametrize("line", re.findall(r"^python run.py (.*)", PAGE, re.M))
def test_each_documented_command_runs_and_uses_what_it_names(mine, line):
    words = [word for word in shlex.split(line) if not word.startswith("out=")]
    result = run_here(mine / "out", *FEW_OPS, *words)
    for name in re.findall(r"\+(?:merge|aggregator)\.(\w+)\._target_", line):
        assert name in set(pd.read_csv(mine / "out/alpha.csv").option)
    if "callbacks" in line:
        (logged,) = mine.glob("out/csv/*/metrics.csv")
        assert {"search_seed0/weights/norm", "evaluate/fold0/weights/norm"} < set(
            pd.read_csv(logged)
        )
    if "transforms" in line:
        assert result["dataset"]["features"] == 2 + 4
    if "module" in line:
        plain = run_here(mine / "plain", *FEW_OPS)
        assert (
            read(mine / "plain/state/evaluate/fold0.json")["curve"]
            != (read(mine / "out/state/evaluate/fold0.json")["curve"])
        )
        assert plain["config"]["train"]["module"] != result["config"]["train"]["module"]
    if "Climb" in line:
        assert (result["config"]["search"]["name"], len(result["candidates"])) == ("climb", 4)


def test_the_documented_program_runs(mine):
    (mine / "mine.py").write_text(CODE.replace('budget="smoke"', 'budget="smoke", cores=1, ops=2'))
    names = runpy.run_path("mine.py", run_name="__main__")
    assert all(weight.grad is not None for weight in names["network"].network.head.parameters())
    assert names["model"].result["config"]["aggregator"] == ["gcn", "gatv2conv", "smooth"]


@pytest.mark.long
def test_own_ops_pass_through_workers_and_predict_in_a_fresh_process_only_if_trusted(mine):
    (mine / "mine.py").write_text(CODE + "\nopen('imported', 'w').close()\n")
    write_files(mine / "toy", many_tu_files())
    own = "block=paper", "aggregator.gcn=false", "+aggregator.smooth._target_=mine.Smooth"
    own += ("+dataset.transforms.degree._target_=torch_geometric.transforms.LocalDegreeProfile",)
    data = "dataset=tu", "dataset.path=toy"
    done = forked(*TINY, *FEW_OPS, *own, *data, "search.seeds=2", "cores=2", "ops=5", "out=out")
    assert (done.returncode, done.stderr, "= smooth(" in done.stdout) == (0, "", True)

    (mine / "imported").unlink()
    opening = [
        partial(predict_here, mine / "out", mine / "toy"),
        partial(lrgnn.load, "out"),
        partial(run_here, mine / "new", "command=finetune", "architecture=out"),
        partial(run_here, mine / "out", *data, "ops=5"),
    ]
    for attempt in opening:
        with pytest.raises(lrgnn.UserError, match=r"names mine\.Smooth.* trust=true"):
            attempt()
    assert not (mine / "imported").exists()

    done = forked("command=predict", "checkpoint=out", "input=toy", "output=a.csv", "trust=true")
    assert (done.returncode, done.stderr) == (0, "")
    predicted, test = (
        pd.read_csv(mine / "a.csv"),
        read(mine / "out/splits.json")["splits"][0]["test"],
    )
    right = predicted.label_predicted[test] == [graph % 2 * 2 - 1 for graph in test]
    assert right.mean() == read(mine / "out/result.json")["test"]["mean"]


@pytest.mark.parametrize(
    "name",
    [
        "os.system",
        "torch.hub.load",
        "torch.nn.modules.module.torch.load",
        "torch_geometric.nn.Sequential",
        "lrgnn.core.files.write_atomically",
        "lrgnn.method.ops.resolve",
    ],
)
@pytest.mark.parametrize("nested", [False, True])
def test_only_layers_open_without_trust(tmp_path, name, nested):
    spec = {"_target_": name}
    spec = {"_target_": "torch_geometric.nn.GINConv", "nn": spec} if nested else spec
    saved = read(ROOT / "tests/formats/1/finished/architecture.json")
    write_files(
        tmp_path, {"a.json": json.dumps(saved | {"classes": {"aggregator": {"gcn": spec}}})}
    )
    with pytest.raises(lrgnn.UserError, match=f"names {name}, "):
        lrgnn.build(tmp_path / "a.json", paths_and_rings())


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("+aggregator.a._target_=nowhere.Op", "aggregator.a .*Could not import nowhere.Op"),
        ("+aggregator.a._target_=torch.nn.Linear", "aggregator.a .*does not work here"),
        ("+aggregator.a._target_=torch_geometric.nn.ChebConv", "argument: 'K'"),
        ("+readout.a._target_=mine.Smooth", "readout.a at hidden size 8"),
        ("+merge.a._target_=torch.nn.Identity", r"merge.a .*it gives list where \[3, width\]"),
        ("+dataset.transforms.a._target_=torch_geometric.transforms.Distance", "transforms.a"),
        ("+callbacks.a._target_=torch.nn.ReLU", "not a pytorch_lightning.Callback"),
        (
            "+callbacks.a={_target_:pytorch_lightning.callbacks.EarlyStopping,monitor:val_loss}",
            "monitors val_loss, which no fit logs",
        ),
        ("+trainer.clip=1", "trainer.clip does not work here"),
        ("trainer.accumulate_grad_batches=2", "cannot work in a supernet"),
        ("train.optimizer=torch.optim.Nope", "Could not import torch.optim.Nope"),
        ("train.module._target_=mine.Climb", "not a subclass of lrgnn.FinetuneModule"),
        ("search._target_=mine.Energy", "not a subclass of lrgnn.Strategy"),
    ],
)
def test_a_part_that_does_not_fit_is_named_before_any_work(mine, option, message):
    with pytest.raises(lrgnn.UserError, match=message):
        run_here(mine / "out", option)
    assert not (mine / "out").exists()


@pytest.mark.parametrize(
    ("group", "op"),
    [
        *(("aggregator", op) for op in (pyg.GINConv, pyg.EdgeConv, pyg.GraphConv, pyg.GINEConv)),
        ("aggregator", partial(pyg.TransformerConv, heads=3)),
        ("aggregator", partial(pyg.GatedGraphConv, num_layers=2)),
        ("merge", pyg.aggr.SoftmaxAggregation(learn=True)),
        ("merge", partial(pyg.JumpingKnowledge, mode="cat")),
        ("merge", partial(pyg.JumpingKnowledge, mode="lstm")),
        ("readout", pyg.global_max_pool),
        ("readout", pyg.aggr.AttentionalAggregation),
        ("readout", partial(pyg.aggr.Set2Set, processing_steps=2)),
    ],
)
def test_stock_pyg_needs_no_wrapper(group, op):
    graphs = [transforms.Distance()(graph) for graph in paths_and_rings(6)]
    options = {group: [op], "ops": 3, "model": {"edge_features": True}, "train": {"hidden": 8}}
    network = lrgnn.build("random", graphs, **options)
    logits = network(Batch.from_data_list(graphs))
    logits.sin().sum().backward()
    assert logits.shape == (6, 2) and logits.std(dim=0).min() > 0
    assert any(type(each).__name__ == f"Outside{group.title()}" for each in network.modules())


def test_objects_are_saved_without_pickle_and_the_network_gives_the_predicted_logits(tmp_path):
    graphs = paths_and_rings()
    steps = [transforms.AddRandomWalkPE(3), transforms.Compose([transforms.Distance(norm=False)])]
    model = lrgnn.fit(
        graphs,
        out=tmp_path,
        aggregator=[partial(pyg.GATv2Conv, heads=2)],
        readout={"peak": pyg.global_max_pool},
        dataset={"transforms": steps},
        model={"edge_features": True},
        **SMALL,
    )
    assert model.result == read(tmp_path / "result.json")
    opened = lrgnn.load(tmp_path / "model")  # PyG's own classes need no trust.
    probabilities = opened.network(Batch.from_data_list(graphs)).softmax(dim=1)[:, 1]
    assert probabilities.tolist() == pytest.approx(
        model.predict(graphs).y_probability_1.tolist(), abs=1e-5
    )
    assert (opened.result["dataset"]["features"], bool(probabilities.std() > 0)) == (2 + 3, True)


def test_a_built_network_learns_in_a_plain_loop_and_is_right_in_evaluation():
    graphs = paths_and_rings()
    for graph in graphs:
        graph.x, graph.y = None, 100 + 10.0 * graph.y + 0.5
    network, batch = (
        lrgnn.build("chain1", graphs, train={"hidden": 8}),
        Batch.from_data_list(graphs),
    )
    optimizer = torch.optim.Adam(network.parameters(), 0.02)
    for _ in range(80):
        optimizer.zero_grad()
        torch.nn.functional.mse_loss(network(batch).flatten(), batch.y).backward()
        optimizer.step()
    assert (network.eval()(batch).flatten() - batch.y).abs().max() < 2  # in the target's units


@pytest.mark.parametrize("search", ["gumbel", "policy"])
@pytest.mark.parametrize("precision", ["bf16-mixed", "bf16-true", "64-true"])
def test_a_precision_reaches_every_op_of_the_supernet_and_of_the_fits(tmp_path, precision, search):
    seen = set()

    class Watch(pl.Callback):
        def on_validation_batch_end(self, trainer, module, logits, *_):
            seen.add((type(module).__name__, self.computed.dtype))

        def setup(self, trainer, module, stage):
            hook = lambda *call: setattr(self, "computed", call[-1].edge_x)  # noqa: E731
            module.network.embed_edges.register_forward_hook(hook)

    graphs = [transforms.Distance()(graph) for graph in paths_and_rings()]
    options = {
        "aggregator": "all",
        "search": search,
        "search.threshold": 0,
        "merge": "all",
        "readout": "all",
        "block": "paper" if search == "gumbel" else "modern",
        "model": {"edge_features": True, "colours": 2},
    }
    trainer = {"precision": precision, "gradient_clip_val": 1}
    model = lrgnn.fit(graphs, out=tmp_path, trainer=trainer, callbacks=[Watch], **options | SMALL)
    dtype = torch.float64 if "64" in precision else torch.bfloat16
    assert seen == {
        ("AlternatingModule" if search == "gumbel" else "PolicyModule", dtype),
        ("FinetuneModule", dtype),
    }
    assert model.predict(graphs).y_probability_1.notna().all()


def test_early_stopping_ends_the_fits_that_log_what_it_monitors(tmp_path):
    stop = pl.callbacks.EarlyStopping("val/loss", patience=1, min_delta=100)
    options = {"search": "evolution", "search.epochs": 3, "train": {"epochs": 9}}
    lrgnn.fit(paths_and_rings(), out=tmp_path, callbacks={"stop": stop}, **options | SMALL)
    assert len(read(tmp_path / "state/evaluate/fold0.json")["curve"]) == 2
    assert read(tmp_path / "result.json")["stopped_after"] == [2]
    history = read(tmp_path / "state/search/seed0.json")["history"]
    assert sum("train_loss" in epoch["metrics"] for epoch in history) == 3


@pytest.mark.parametrize(("steps", "epochs"), [(6, 1.5), (8, None)])
def test_a_training_that_a_limit_ends_says_how_far_it_came(tmp_path, capsys, steps, epochs):
    given = "command=finetune", "architecture=random", "protocol=holdout", "tune.trials=0"
    plan = "train.epochs=2", "dataset.batch_size=4", "+trainer.limit_train_batches=4"
    result = run_here(tmp_path, *given, *plan, f"+trainer.max_steps={steps}")
    assert result["stopped_after"] == [epochs]
    for text in "".join(capsys.readouterr()), (tmp_path / "report.html").read_text():
        assert re.findall(r"ended early, after (\S+) epochs", text) == ["1.5"] * bool(epochs)


def test_tensorboard_csv_and_an_outside_logger_get_the_same_scalars(tmp_path):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    outside = (
        "logger._target_=pytorch_lightning.loggers.CSVLogger",
        f"+logger.save_dir='{tmp_path}/own'",
    )
    for name, options in {"a": ["logger=csv"], "b": ["logger=tensorboard"], "c": outside}.items():
        run_here(tmp_path / name, *FEW_OPS, "train.epochs=3", *options)
    first, second = (pd.read_csv(next(tmp_path.glob(f"{n}/*/*/metrics.csv"))) for n in ("a", "own"))
    events = EventAccumulator(str(tmp_path / "b/tensorboard/version_0")).Reload()
    assert set(events.Tags()["scalars"]) == set(first) - {"step"} == set(second) - {"step"}
    curve = [e["validation_loss"] for e in read(tmp_path / "a/state/evaluate/fold0.json")["curve"]]
    name = "evaluate/fold0/val/loss"
    for logged in first[name].dropna(), [event.value for event in events.Scalars(name)]:
        assert list(logged) == pytest.approx(curve)
