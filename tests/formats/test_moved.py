"""A user's copy of a file in conf/ may name a class by the place that it had."""

import pytest

from lrgnn.core.errors import UserError
from lrgnn.core.specs import resolve
from lrgnn.core.trust import Trust

# Each module that conf/ named under format 4, by one of its members.
NAMES = """
lrgnn.data.readers.edge_lists.load_edge_lists
lrgnn.data.readers.generated.generate_rings
lrgnn.data.readers.graphml.load_graphml
lrgnn.data.readers.molecules.read_molecules
lrgnn.data.readers.ogb.load_ogb
lrgnn.data.readers.planetoid.load_planetoid
lrgnn.data.readers.pyg_datasets.load_pyg
lrgnn.data.readers.texts.read_corpus
lrgnn.data.readers.tu.load_tu
lrgnn.methods.darts_pt.DartsPt
lrgnn.methods.drnas.DrNas
lrgnn.models.autoattend.learner.AutoAttend
lrgnn.models.baselines.Baseline
lrgnn.models.baselines.pooling.SagPool
lrgnn.models.baselines.pyg.PygBaseline
lrgnn.models.baselines.stacks.Stack
lrgnn.models.baselines.transformer.GraphTrans
lrgnn.models.kernel.AssignmentKernel
lrgnn.models.lrgnn.learner.Lrgnn
lrgnn.models.lrgnn.space.Repeat
lrgnn.models.portfolio.Portfolio
lrgnn.nn.aggregators.Sage
lrgnn.nn.merges.Sum
lrgnn.nn.norm.BatchNorm
lrgnn.nn.readouts.Set2Set
lrgnn.report.loggers.tensorboard
lrgnn.report.wandb_logger.WandbLogger
lrgnn.search.differentiable.Differentiable
lrgnn.search.evolution.Evolution
lrgnn.search.halving.Halving
lrgnn.search.measured.Measured
lrgnn.search.policy_gradient.PolicyGradient
lrgnn.search.sampled.Sampled
""".split()  # noqa: SIM905


@pytest.mark.parametrize("name", NAMES)
def test_a_name_of_format_4_still_leads_to_its_part(name):
    assert resolve(name).__name__ == name.rpartition(".")[2]


def test_a_moved_layer_is_still_trusted_and_no_other_part_is():
    Trust().check(["lrgnn.nn.merges.Sum", "lrgnn.method.merges.Sum"], "The model")
    with pytest.raises(UserError, match="trust=true"):
        Trust().check(["lrgnn.method.architectures.from_name"], "The model")
