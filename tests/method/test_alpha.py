"""From alpha to the weights of one step."""

import numpy as np
import pytest
import torch

from lrgnn.method.alpha import gumbel_softmax, to_mixture

OPTIONS = {"three": "abc", "one": "a"}
LOGITS = torch.tensor([0.6, 0.3, 0.1]).log()


def mixed(row, threshold):
    mixture = to_mixture({"three": row, "one": torch.ones(1)}, OPTIONS, threshold)
    assert mixture["one"] == {"a": None}
    return {option: None if w is None else w.item() for option, w in mixture["three"].items()}


def test_softmax_weights_by_hand():
    row = gumbel_softmax(LOGITS, torch.zeros(3), 0.5)  # They go as the squares: 36, 9 and 1.
    assert mixed(row, 0.0) == pytest.approx({"a": 36 / 46, "b": 9 / 46, "c": 1 / 46})
    assert mixed(row, 0.05) == pytest.approx({"a": 0.8, "b": 0.2})
    assert mixed(row, 0.99) == {"a": None}


def test_weights_that_are_no_distribution_keep_their_total():
    assert mixed(torch.tensor([0.9, 0.6, 0.03]), 0.05) == pytest.approx({"a": 0.918, "b": 0.612})
    assert mixed(torch.tensor([0.5, 0.02, 0.03]), 0.05) == pytest.approx({"a": 0.55})


def test_a_hard_sample_keeps_its_straight_through_gradient():
    soft = (logits := LOGITS.clone().requires_grad_()).softmax(0)
    (weight,) = to_mixture({"three": torch.eye(3)[1] + (soft - soft.detach())}, OPTIONS, 0.05)[
        "three"
    ].values()
    assert torch.autograd.grad(weight, logits)[0].tolist() == pytest.approx([-0.18, 0.21, -0.03])


def test_cold_samples_pick_each_option_as_often_as_its_weight():
    noise = torch.from_numpy(np.random.default_rng(0).gumbel(size=(2000, 3)))
    shares = gumbel_softmax(LOGITS, noise, 1e-4).mean(dim=0)
    assert shares.tolist() == pytest.approx([0.6, 0.3, 0.1], abs=0.03)
