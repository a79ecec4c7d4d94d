from math import log, nan

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from lrgnn.core.errors import UserError
from lrgnn.core.task import Classification, MultiLabel, Regression
from lrgnn.data.targets import Target, make_labels

PAIRS = ("0", "1"), ("no", "yes")


@given(st.integers(0, 999))
def test_roc_auc_is_the_share_of_pairs_in_the_right_order(seed):
    logits = torch.randn(12, 2, generator=torch.Generator().manual_seed(seed))
    targets, margins = torch.arange(12) % 2, logits[:, 1] - logits[:, 0]
    ordered = (margins[1::2].unsqueeze(1) > margins[::2]).float().mean().item()
    assert Classification("y", PAIRS[0], "roc_auc").score(logits, targets) == pytest.approx(ordered)


def test_missing_labels_count_in_neither_loss_nor_score():
    logits = torch.tensor([[2.0, 1.0], [1.0, 9.0], [-1.0, 3.0], [5.0, 0.0]], requires_grad=True)
    targets = torch.tensor([[1, 1], [0, 1], [1, nan], [nan, nan]])
    # The second column has one class, and so no ranking. In the first, hits rank 1st and 3rd.
    expected = {"roc_auc": 1 / 2, "average_precision": (1 + 2 / 3) / 2}
    expected |= {"accuracy": 3 / 5, "micro_f1": 6 / 8}
    for metric, score in expected.items():
        task = MultiLabel(("a", "b"), PAIRS, metric)
        assert task.score(logits.detach(), targets) == pytest.approx(score)
    task.loss(logits, targets).backward()
    assert (logits.grad == 0).equal(targets.isnan())
    assert task.loss(torch.zeros(4, 2), targets) == pytest.approx(log(2))
    assert task.loss(logits[3:], targets[3:]) == 0


def test_regression_is_learned_standardised_and_told_in_the_users_units():
    targets = np.array([[10.0], [nan], [30.0]])
    rmse, mae = (Regression(("y",), metric).fitted_on(targets) for metric in ("rmse", "mae"))
    logits, targets = torch.tensor([[-1.0], [7.0], [0.2]]), torch.from_numpy(targets)
    assert rmse.decode(logits)["y_predicted"] == pytest.approx([10, 90, 22])
    assert (rmse.score(logits, targets), mae.score(logits, targets)) == pytest.approx((32**0.5, 4))
    assert (rmse.loss(logits, targets), mae.loss(logits, targets)) == pytest.approx((0.32, 0.4))


@pytest.mark.parametrize(
    ("columns", "summary"),
    [
        ([[-1, 1, 1]], ("classification", 2)),
        ([[0, 1, 2]], ("classification", 3)),
        ([range(11)], ("regression", 1)),
        ([[0.5, 1, 1]], ("regression", 1)),
        ([[0, 1, nan], [1, 0, 0]], ("multilabel", 2)),
    ],
)
def test_the_task_is_guessed(columns, summary):
    targets = {f"y{n}": Target(np.array(column, float)) for n, column in enumerate(columns)}
    task = make_labels(targets).task
    assert (task.kind, task.outputs) == summary


def test_mixed_targets_are_not_guessed():
    with pytest.raises(UserError, match="separate runs"):
        make_labels({"a": Target(np.array([0.0, 1, 1])), "b": Target(np.array([0.5, 1, 2]))})


@pytest.mark.parametrize("pair", [("no", "yes"), ("inactive", "active"), ("non-toxic", "toxic")])
def test_the_positive_class_is_the_second(pair):
    target = Target.from_words([pair[1], pair[0], pair[1].upper(), pair[1]])
    assert (target.classes, target.numbers.tolist()) == (pair, [1, 0, 1, 1])
