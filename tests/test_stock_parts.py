"""Every layer of PyG and callback of Lightning works, or is refused with the cause."""

from dataclasses import replace
from functools import partial

import pytest
import torch
from pytorch_lightning import callbacks
from support import DEFAULTS, join, random_graph_list, read, run_here, whole_batch
from torch_geometric.nn import PNAConv, aggr, conv

from lrgnn.config.objects import configure_from
from lrgnn.core.errors import UserError
from lrgnn.core.specs import blamed_on
from lrgnn.core.tensors import load_tensors
from lrgnn.core.trust import Trust
from lrgnn.data.datasets import load_dataset
from lrgnn.nn.ops import make_aggregator, make_readout
from lrgnn.predict.predictor import Predictor

WORKING = {"GCNConv", "GATv2Conv", "NNConv", "CGConv", "GINEConv", "GeneralConv", "TransformerConv"}
WORKING |= {"SAGEConv", "EdgeConv", "SumAggregation", "SoftmaxAggregation", "LSTMAggregation"}


@pytest.mark.parametrize("name", [*conv.__all__, *aggr.__all__])
def test_a_layer_gives_a_graph_the_same_output_in_any_batch_or_is_refused(name):
    graphs, is_conv = join(random_graph_list(0, sizes=(7, 9, 7, 9))), name in conv.__all__
    spec = {"_target_": f"torch_geometric.nn.{'conv' if is_conv else 'aggr'}.{name}"}

    def output(only):
        batch = whole_batch(graphs, only=only)
        batch = replace(batch, edge_x=torch.ones(len(batch.columns), 8))
        return op(batch.x.repeat(1, 3)[:, :8], batch)[: 7 if is_conv else 1]

    try:
        with blamed_on(name):
            op = (make_aggregator(spec, 8, True) if is_conv else make_readout(spec, 8)).eval()
            together, alone = output([0, 1]), output([0])
    except UserError as error:
        assert name not in WORKING and name in str(error)
    else:
        torch.testing.assert_close(together, alone, atol=1e-5, rtol=1e-4)


def test_a_cached_layer_and_one_that_needs_other_inputs_are_refused():
    with pytest.raises(UserError, match="cached=True"):
        make_aggregator({"_target_": "torch_geometric.nn.GCNConv", "cached": True}, 8)
    with pytest.raises(UserError, match="it needs x_0"):
        make_aggregator({"_target_": "torch_geometric.nn.FAConv"}, 8)
    with pytest.raises(UserError, match="it needs edge_attr"):
        make_aggregator({"_target_": "torch_geometric.nn.NNConv"}, 8)


def test_a_tensor_among_the_arguments_is_saved_as_data():
    pna = partial(PNAConv, aggregators=["max"], scalers=["identity"], deg=torch.tensor([0, 4]))
    spec = configure_from({"aggregator": [pna]}).classes["aggregator"]["pnaconv"]
    assert make_aggregator(spec, 8).op.aggr_module.init_avg_deg_lin == 1


ARGUMENTS = {
    "EarlyStopping": ["monitor=val/loss"],
    "GradientAccumulationScheduler": ["scheduling={0:2}"],
    "ModelPruning": ["pruning_fn=l1_unstructured"],
    "OnExceptionCheckpoint": ["dirpath=."],
    "StochasticWeightAveraging": ["swa_lrs=0.01", "swa_epoch_start=2", "annealing_epochs=1"],
}
REFUSED = {"BackboneFinetuning", "BaseFinetuning", "BasePredictionWriter", "BatchSizeFinder"}
REFUSED |= {"LearningRateFinder", "ModelPruning", "ThroughputMonitor"}


@pytest.mark.parametrize("name", callbacks.__all__)
def test_a_callback_leaves_the_model_that_was_scored_or_is_refused(tmp_path, name):
    options = [f"_target_=pytorch_lightning.callbacks.{name}", *ARGUMENTS.get(name, [])]
    options = [f"+callbacks.it.{each}" for each in options]
    options += ["protocol=holdout", "tune.trials=0", "train.epochs=3", "search.epochs=1"]
    if name in REFUSED:
        with pytest.raises(UserError, match=r"callbacks\.it"):
            run_here(tmp_path, *options)
        return
    run_here(tmp_path, *options)
    logits = Predictor(tmp_path, "cpu", Trust()).logits(load_dataset(DEFAULTS.dataset))[0]
    scored = load_tensors(tmp_path / "state/evaluate/fold0.logits.safetensors")["validation"]
    validation = read(tmp_path / "splits.json")["splits"][0]["model_selection"][0]["validation"]
    torch.testing.assert_close(logits[validation], scored, atol=1e-4, rtol=1e-4)
