import numpy as np
import pytest
import torch
from support import join, whole_batch

from lrgnn.train.measures import mean_distance


def test_a_hand_worked_distance():
    batch = whole_batch(join([(np.zeros(n, int), np.empty((2, 0), int)) for n in (3, 1, 2)]))
    states = torch.tensor([[1.0, 0], [0, 1], [3, 0], [5, 5], [0, 0], [0, 0]])
    # The first graph's pairs give 2/2, 2/4 and 4/4. One node has no pair, and equal ones give 0.
    assert mean_distance(lambda _: states, [batch]) == pytest.approx((2.5 / 3 + 0) / 2)
