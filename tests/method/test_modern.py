"""block=modern."""

from random import Random
from unittest.mock import patch

import numpy as np
import pytest
import pytorch_lightning as pl
import torch
from hypothesis import given
from hypothesis import strategies as st
from support import context_of, join, learner_of, random_graph_list, run_here, whole_batch

from lrgnn.config.compose import configure
from lrgnn.data.features.walks import return_probabilities
from lrgnn.data.splits import Fold
from lrgnn.method.blocks import Block
from lrgnn.train.finetune import FinetuneModule
from lrgnn.train.trainer import TrainerOptions, train

GRAPHS = join(random_graph_list(0))


@given(st.integers(0, 1000), st.sampled_from([3, 10, 5000]))
def test_return_chances_are_the_diagonals_of_the_walks_powers(seed, nodes_at_once):
    graphs = join(random_graph_list(seed))
    links = np.zeros((graphs.nodes,) * 2)
    links[graphs.rows, graphs.columns] = graphs.rows != graphs.columns
    step = links / links.sum(1, keepdims=True).clip(1)
    expected = np.stack([np.linalg.matrix_power(step, n).diagonal() for n in range(1, 8)], 1)
    with patch("lrgnn.data.features.walks._NODES_AT_ONCE", nodes_at_once):
        found = return_probabilities(graphs.row_starts, graphs.columns, 7)
    assert found == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize("seed", range(4))
def test_gates_of_0_and_1_give_the_derived_network(seed):
    options = "block=modern", "ops=3", "merge=all", "model.feed_forward=true"
    learner, batch = learner_of(*options), whole_batch(GRAPHS)
    supernet, found = (
        learner.supernet(GRAPHS.schema, 8, 0.0).eval(),
        learner.space.draw(Random(seed)),
    )
    gates = {
        d.name: {option: torch.tensor(float(found[d.name] == option)) for option in d.options}
        for d in learner.space.decisions
    }
    derived = learner.proposing(found).with_training(hidden=8).build(GRAPHS.schema).eval()
    derived.load_state_dict({name: supernet.state_dict()[name] for name in derived.state_dict()})
    torch.testing.assert_close(derived(batch), supernet(batch, gates))


def test_silent_blocks_pass_their_input_on():
    def silenced(ops):
        learner = learner_of("block=modern", "command=finetune", f"architecture=residual{ops}")
        network = learner.with_training(virtual_node=True).build(GRAPHS.schema).eval()
        for block in (each for each in network.modules() if isinstance(each, Block)):
            block.norm.weight.data.zero_()
        return network

    seen, network, batch = [], silenced(5), whole_batch(GRAPHS)
    network.cells[0].nodes["5"].register_forward_hook(lambda *call: seen.append(call[-1]))
    network(batch)
    torch.testing.assert_close(seen[0], network.preprocess(batch.x))


def test_the_rate_rises_step_by_step_and_then_follows_the_scheduler(tmp_path):
    rates, options = [], ("train.warm_up=0.5", "train.epochs=4", "train.scheduler=none")

    class Watch(pl.Callback):
        def on_before_optimizer_step(self, trainer, module, optimizer):
            rates.append(optimizer.param_groups[0]["lr"])

    learner = learner_of("model=gcn", "train.lr=0.04", "train.batch_size=2", *options)
    context = context_of(GRAPHS, Fold(np.arange(4), np.arange(4, 6)))
    module = FinetuneModule(learner.build(GRAPHS.schema), learner.training, context)
    train(module, 4, TrainerOptions(), tmp_path, extra_callbacks=[Watch()])
    assert rates == pytest.approx([0.01, 0.02, 0.03] + [0.04] * 5)


@pytest.mark.parametrize(
    ("options", "block"),
    [
        ("dataset=nci109", "paper"),
        ("dataset=paths", "modern"),
        ("dataset=paths experiment=authors", "paper"),
        ("dataset=paths model=gin", "modern"),
        ("dataset=paths command=finetune architecture=nci109", "paper"),
        ("dataset=paths command=finetune architecture=nci109 block=modern", "modern"),
    ],
)
def test_the_block_follows_the_data_or_the_architecture_and_the_recipe_both(options, block):
    config = configure(*options.split())
    assert config.model.block == block
    is_own_and_modern = "nci109" not in options.split()[0] and config.model.block == "modern"
    assert config.train.optimizer == ("adamw" if is_own_and_modern else "muon")


def test_a_saved_architecture_brings_its_block(tmp_path):
    run_here(tmp_path, "block=modern", "command=search")
    assert configure("command=finetune", f"architecture='{tmp_path}'").model.block == "modern"
