"""Every layer of PyG and callback of Lightning works, or is refused with the cause."""

from contextlib import nullcontext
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
from lrgnn.method.ops import make_aggregator, make_readout
from lrgnn.predict.predictor import Predictor

# A layer that is not here must work. Most lack an argument that the user would give.
CAUSES = {
    "argument: 'K'": "ChebConv",
    "argument: 'k'": "DynamicEdgeConv SortAggregation GraphMultisetTransformer",
    "'alpha'": "SSGConv APPNP GCN2Conv",
    "'num_layers'": "GatedGraphConv EquilibriumAggregation",
    "'num_relations'": "RGCNConv FastRGCNConv CuGraphRGCNConv RGATConv",
    "'kernel_size'": "GMMConv SplineConv XConv",
    "'metadata'": "HGTConv HANConv",
    "'scaler": "PNAConv DegreeScalerAggregation",
    "argument: 'conv": "HeteroConv DirGNNConv",
    "'space_dimensions'": "GravNetConv",
    "'in_channels'": "FusedGATConv",
    "'first_aggr'": "SignedConv",
    "'filter_size'": "PANConv",
    "'num_node_types'": "HEATConv",
    "'mlp_h'": "PointGNNConv",
    "'aggrs'": "MultiAggregation",
    "'q'": "QuantileAggregation",
    "'processing_steps'": "Set2Set",
    "'max_num_elements'": "MLPAggregation",
    "'patch_size'": "PatchTransformerAggregation",
    "a package that is missing": "CuGraphSAGEConv CuGraphGATConv",
    "it needs pos": "PointNetConv PPFConv PointTransformerConv",
    "it needs hyperedge_index": "HypergraphConv",
    "it needs x_0": "FAConv",
    "it gives NoneType": "Aggregation MessagePassing",
    "Feature shape must be": "DNAConv",
    "AssertionError": "WLConv",  # It takes only one-hot labels.
    "size of tensor": "MeshCNNConv",  # It takes only the edges of a mesh.
}
CAUSE_OF = {name: cause for cause, names in CAUSES.items() for name in names.split()}


@pytest.mark.parametrize("name", [*conv.__all__, *aggr.__all__])
def test_a_layer_gives_a_graph_the_same_output_in_any_batch_or_is_refused(name):
    graphs, is_conv = join(random_graph_list(0, sizes=(7, 9, 7, 9))), name in conv.__all__
    spec = {"_target_": f"torch_geometric.nn.{'conv' if is_conv else 'aggr'}.{name}"}

    def output(only):
        batch = whole_batch(graphs, only=only)
        batch = replace(batch, edge_x=torch.ones(len(batch.columns), 8))
        return op(batch.x.repeat(1, 3)[:, :8], batch)[: 7 if is_conv else 1]

    cause = CAUSE_OF.get(name)
    refusal = pytest.raises(UserError, match=f"{name}.*{cause}") if cause else nullcontext()
    with refusal, blamed_on(name):
        op = (make_aggregator(spec, 8, True) if is_conv else make_readout(spec, 8)).eval()
        together, alone = output([0, 1]), output([0])
    if not cause:
        torch.testing.assert_close(together, alone, atol=1e-5, rtol=1e-4)


def test_a_cached_layer_and_one_that_needs_other_inputs_are_refused():
    with pytest.raises(UserError, match="cached=True"):
        make_aggregator({"_target_": "torch_geometric.nn.GCNConv", "cached": True}, 8)
    with pytest.raises(UserError, match="it needs x_0"):
        make_aggregator({"_target_": "torch_geometric.nn.FAConv"}, 8)
    with pytest.raises(UserError, match="it needs edge_attr"):
        make_aggregator({"_target_": "torch_geometric.nn.NNConv"}, 8)


@pytest.mark.parametrize("edges", [False, True])
@pytest.mark.parametrize("inner", [{}, {"conv": {"_target_": "torch_geometric.nn.GATConv"}}])
def test_gps_runs_and_its_inner_layer_gets_any_edge_features(edges, inner):
    op = make_aggregator({"_target_": "torch_geometric.nn.GPSConv"} | inner, 8, edges).eval()
    batch = whole_batch(join(random_graph_list(0)))
    x, features = torch.rand(len(batch.x), 8), torch.rand(2, len(batch.columns), 8)
    first, second = (op(x, replace(batch, edge_x=each)) for each in features)
    assert (first.shape, first.equal(second)) == (x.shape, not edges)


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
REFUSED = {
    "BackboneFinetuning": "no backbone",
    "BaseFinetuning": "only a base class",
    "BasePredictionWriter": "do not pass through the Trainer",
    "BatchSizeFinder": "one batch size",
    "LearningRateFinder": "its trial's learning rate",
    "ModelPruning": "other names",
    "ThroughputMonitor": "batch_size_fn",
}


@pytest.mark.parametrize("name", callbacks.__all__)
def test_a_callback_leaves_the_model_that_was_scored_or_is_refused(tmp_path, name):
    options = [f"_target_=pytorch_lightning.callbacks.{name}", *ARGUMENTS.get(name, [])]
    options = [f"+callbacks.it.{each}" for each in options]
    options += ["protocol=holdout", "tune.trials=0", "train.epochs=3", "search.epochs=1"]
    options += ["ops=1", "merge=[sum,max]", "readout=gsum"]
    if name in REFUSED:
        with pytest.raises(UserError, match=rf"callbacks\.it.*{REFUSED[name]}"):
            run_here(tmp_path, *options)
        return
    run_here(tmp_path, *options)
    predictor = Predictor(tmp_path, "cpu", Trust())
    logits = predictor.logits(load_dataset(DEFAULTS.dataset))[0]
    logits = logits / predictor.saved.schema.calibration.slope
    scored = load_tensors(tmp_path / "state/evaluate/fold0.logits.safetensors")["validation"]
    validation = read(tmp_path / "splits.json")["splits"][0]["model_selection"][0]["validation"]
    torch.testing.assert_close(logits[validation], scored, atol=1e-4, rtol=1e-4)
