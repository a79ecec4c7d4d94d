"""Model.network on tensors, and the same network as a file that needs no lrgnn."""

import runpy
import subprocess
import sys
from dataclasses import replace

import pytest
import torch
from support import AGGREGATORS, MERGES, READOUTS, learner_of, run_here
from torch_geometric.data import Batch

import lrgnn
from lrgnn.config.compose import configure
from lrgnn.core.ownership import Outputs
from lrgnn.core.task import Regression
from lrgnn.data.features.colours import WlFeatures
from lrgnn.data.features.encoding import Encoding
from lrgnn.data.features.example_columns import ExampleColumns
from lrgnn.data.features.walks import RandomWalkEncoding
from lrgnn.data.graphs import Layout, Schema
from lrgnn.predict.export import export, trial_graphs
from lrgnn.predict.pyg_network import PygNetwork
from lrgnn.train.saved import Description, save_model

HOSTILE = '"""\nraise SystemExit  # \' {{ 1 }} \\'
TASK = Regression((HOSTILE, "é"), means=(3.0, 4.0), scales=(2.0, 0.5))
LABELS, VALUES = Encoding(((0, 2, 5), (1, 3)), (), ()), Encoding((), (1.0, -2.0), (2.0, 0.5))
WALKS = RandomWalkEncoding(steps=5, means=(0.1,) * 5, scales=(0.3,) * 5)
SCHEMAS = {
    "labels": Schema(TASK, LABELS, LABELS, "graph", featurizers=(WALKS,), reading=3),
    "degrees": Schema(TASK, Encoding(((0, 1, 4),), (), (), True), None, "graph"),
    "directed": Schema(
        *(TASK, VALUES, Encoding(((0, 1, 2),), (1.0, 0.0), (2.0, 1.0)), "graph"),
        featurizers=(
            ExampleColumns(encoding=Encoding((), (0.5,), (2.0,))),
            WlFeatures(iterations=1, known=(1, 2)),
        ),
        layout=Layout(examples={HOSTILE: "number"}),
        weights="adjacency and feature",
        directed=True,
        reading=3,
    ),
}


def save(folder, schema, readout, *options, ops=7):
    """An untrained chain with skips. With seven ops it has every merge and every aggregator."""
    options = f"ops={ops}", "train.hidden=8", "norm=all", "activation=all", *options
    learner = learner_of(
        "merge=all", "readout=all", f"aggregator=[{','.join(AGGREGATORS)}]", *options
    )
    choices = dict(learner.space.hand_made("residual", readout=readout))
    if ops >= 3:
        choices |= {"node3_from1": "off", "node3_from2": "off"}
    for kind, names in {
        "merge": MERGES,
        "aggregator": AGGREGATORS,
        "norm": ["batch", "layer", "none"],
        "activation": ["relu", "gelu"],
    }.items():
        choices |= {f"node{n}_{kind}": [*names][n % len(names)] for n in range(1, ops + 1)}
    learner = learner.proposing(learner.space.checked(choices, ""))
    network = learner.build(schema)
    for name, tensor in network.state_dict().items():  # so that no part is the identity or zero
        tensor += (
            0.1 * torch.rand(tensor.shape)
            if tensor.is_floating_point() and "embed." not in name
            else 0
        )
    outputs = Outputs.of("test", folder, False)
    save_model(outputs, Description.of(configure(*options), learner, schema), network.state_dict())


CASES = [
    (readout, [*SCHEMAS][n % 3], block)
    for n, readout in enumerate(READOUTS)
    for block in (
        ["block=paper", f"model.head_width={1 + n % 2}"],
        ["block=modern", "model.feed_forward=true", "train.virtual_node=true"],
    )
]


def saved_case(folder, number, ops=7):
    """The network of that case, as it opens from its folder."""
    readout, kind, block = CASES[number]
    save(folder, SCHEMAS[kind], readout, *block, ops=ops)
    return lrgnn.load(folder).network


def export_case(folder, number, ops=7):
    """Beside the export lie a batch and the saved model's outputs for it."""
    network = saved_case(saved := folder / f"saved{number}", number, ops)
    export(configure("command=export", f"checkpoint='{saved}'", f"output='{folder}/out{number}'"))
    batch = trial_graphs(SCHEMAS[CASES[number][1]], (1, 4, 12, 9, 20))
    with torch.no_grad():
        torch.save((batch.to_dict(), network(batch)), folder / f"out{number}/expected.pt")


ALONE = """
import runpy, sys, pathlib, torch
sys.modules["lrgnn"] = None
for folder in pathlib.Path(sys.argv[1]).glob("out*"):
    fields, expected = torch.load(folder / "expected.pt")
    model = runpy.run_path(str(folder / "model.py"))
    torch.testing.assert_close(model["load"]()(fields), expected, atol=1e-3, rtol=1e-3)
    print(ascii(model["OUTPUTS"][0]))
"""


def test_every_op_and_block_runs_where_lrgnn_cannot_be_imported(tmp_path):
    for number in range(len(CASES)):
        export_case(tmp_path, number)
    done = subprocess.run([sys.executable, "-c", ALONE, tmp_path], capture_output=True, text=True)
    assert done.stdout.splitlines() == [ascii(HOSTILE)] * len(CASES), done.stderr


@pytest.mark.parametrize(("number", "ops"), [(1, 7), (6, 1), (9, 1), (12, 1)])
def test_torch_export_takes_it_with_varying_sizes(tmp_path, number, ops):
    export_case(tmp_path, number, ops)
    network = runpy.run_path(f"{tmp_path}/out{number}/model.py")["load"]()
    fields, expected = torch.load(tmp_path / f"out{number}/expected.pt")
    example = trial_graphs(SCHEMAS[CASES[number][1]], (5, 6, 8)).to_dict()
    example = {key: value for key, value in example.items() if isinstance(value, torch.Tensor)}
    sizes = {key: {int(key == "edge_index"): torch.export.Dim.DYNAMIC} for key in example}
    program = torch.export.export(network, (example,), dynamic_shapes=(sizes,))
    given = {key: fields[key] for key in example}
    torch.testing.assert_close(program.module()(given), expected, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("number", [0, 3, 5])
def test_tensors_give_what_the_readers_of_training_give(tmp_path, number):
    network = saved_case(tmp_path, number)
    batch = trial_graphs(network.schema, (1, 4, 12, 9))
    if network.schema.layout:
        network.schema = replace(network.schema, layout=Layout(examples={"ph": "number"}))
        batch = Batch.from_data_list(
            [each.update({"ph": each[HOSTILE]}) for each in batch.to_data_list()]
        )
    slow = network.from_numpy(batch, torch.device("cpu"))
    quick = network._from_tensors(batch, torch.device("cpu"))
    torch.testing.assert_close(network.network(quick), network.network(slow), atol=1e-4, rtol=1e-4)
    for name, block in slow.blocks.items():
        torch.testing.assert_close(quick.blocks[name], block)


def test_gradients_reach_the_inputs_and_a_trace_is_refused(tmp_path):
    network = saved_case(tmp_path, 4)
    batch = trial_graphs(network.schema, (6, 7))
    inputs = [each.requires_grad_() for each in (batch.x, batch.edge_attr, batch.edge_weight)]
    assert all(each.abs().sum() > 0 for each in torch.autograd.grad(network(batch).sum(), inputs))
    assert isinstance(network, PygNetwork)
    with pytest.raises(lrgnn.UserError, match="command=export"):
        torch.jit.trace(lambda x: network(batch.update({"x": x})), batch.x.detach())


@pytest.mark.parametrize(
    ("options", "name"),
    [
        (["aggregator.gcn=false", "+aggregator.own._target_=torch_geometric.nn.SGConv"], "SGConv"),
        (["model=gin"], "model=gin"),
    ],
)
def test_what_cannot_be_exported_is_named(tmp_path, options, name):
    run_here(tmp_path / "run", "protocol=holdout", "tune.trials=0", *options)
    with pytest.raises(lrgnn.UserError, match=name):
        export(
            configure("command=export", f"checkpoint='{tmp_path}/run'", f"output='{tmp_path}/o'")
        )
    assert not (tmp_path / "o").exists()
