import math
from dataclasses import replace
from functools import partial

import pytest
import torch
from support import join, molecule_table, random_graph_list, run_here, whole_batch, write_files

from lrgnn.config.compose import configure
from lrgnn.core.errors import UserError
from lrgnn.core.task import Classification
from lrgnn.train.finetune import supervised_loss, training_loss

TASK = Classification("label", ("a", "b"))


class TwoNodes(torch.nn.Module):
    """The odds of the first class: 3 and 1 with dropout, 4 and 1/4 once sharpened without."""

    def forward(self, batch):
        odds = torch.tensor([3.0, 1.0]) if self.training else torch.tensor([4.0, 0.25]) ** 0.3
        return torch.stack([odds.log(), torch.zeros(2)], dim=1)[batch.target_nodes]


def loss_of(progress, *overrides):
    graph = whole_batch(join(random_graph_list(0, sizes=(2,))))
    first_node = replace(graph, target_nodes=torch.tensor([0]), targets=torch.tensor([0]))
    settings = configure("train.label_smoothing=0", *overrides).train
    supervised = partial(supervised_loss, task=TASK, settings=settings)
    return float(training_loss(TwoNodes(), first_node, supervised, settings.consistency, progress))


def test_smoothing_moves_a_share_of_the_label_to_all_classes():
    expected = -0.9 * math.log(0.75) - 0.1 * math.log(0.25)
    assert loss_of(1, "train.label_smoothing=0.2") == pytest.approx(expected)


@pytest.mark.parametrize(("progress", "weight"), [(0, 0), (0.25, 1.5), (0.5, 3), (0.9, 3)])
def test_consistency_counts_unlabelled_nodes_and_grows_over_half_the_training(progress, weight):
    disagreement = (2 * (0.75 - 0.8) ** 2 + 2 * (0.5 - 0.2) ** 2) / 2
    expected = -math.log(0.75) + weight * disagreement
    assert loss_of(progress, "train.consistency=3") == pytest.approx(expected)


def test_a_regulariser_that_does_not_fit_the_task_is_refused(tmp_path):
    with pytest.raises(UserError, match="is for nodes"):
        run_here(tmp_path / "graphs", "train.consistency=1")
    write_files(tmp_path, {"set.csv": molecule_table()})
    table = "dataset=smiles", f"dataset.path={tmp_path / 'set.csv'}", "dataset.targets=[size]"
    with pytest.raises(UserError, match="not classification"):
        run_here(tmp_path / "table", *table, "dataset.task=regression", "train.consistency=1")
