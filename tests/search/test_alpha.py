import numpy as np
import pytest
import torch

from lrgnn.core.space import Decision, SearchSpace
from lrgnn.search.alpha import Alpha


@pytest.fixture
def alpha():
    decisions = [Decision("three", "merge", ("a", "b", "c")), Decision("one", "merge", ("a",))]
    alpha = Alpha(SearchSpace("toy", decisions))
    alpha.logits.data[0] = torch.tensor([0.6, 0.3, 0.1]).log()
    alpha.snapshot()
    return alpha


def numbers(weights):
    return {option: 1.0 if weight is None else weight.item() for option, weight in weights.items()}


def test_softmax_weights_by_hand(alpha):
    # At temperature 1/2 the weights go as the squares: 36, 9 and 1.
    everything, cut = (alpha.sample(0.5, threshold, None) for threshold in (0.0, 0.05))
    assert numbers(everything["three"]) == pytest.approx({"a": 36 / 46, "b": 9 / 46, "c": 1 / 46})
    assert numbers(cut["three"]) == pytest.approx({"a": 0.8, "b": 0.2})
    assert everything["one"] == cut["one"] == {"a": None}
    assert alpha.sample(0.5, 0.99, None)["three"] == {"a": None}


def test_gumbel_weights_and_gradients_follow_equation_1(alpha):
    noise = torch.tensor(np.random.default_rng(3).gumbel(size=3), dtype=torch.float)
    expected = ((alpha.logits[0] + noise) / 0.4).softmax(0)
    sampled = alpha.sample(0.4, 0.0, np.random.default_rng(3))["three"]
    torch.testing.assert_close(torch.stack(list(sampled.values())), expected)
    gradients = [torch.autograd.grad(w, alpha.logits) for w in (sampled["b"], expected[1])]
    torch.testing.assert_close(*gradients)


def test_cold_samples_pick_each_option_as_often_as_its_weight(alpha):
    random = np.random.default_rng(0)
    picks = [next(iter(alpha.sample(1e-4, 0.05, random)["three"])) for _ in range(2000)]
    shares = {option: picks.count(option) / 2000 for option in "abc"}
    assert shares == pytest.approx({"a": 0.6, "b": 0.3, "c": 0.1}, abs=0.03)
