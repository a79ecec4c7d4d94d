"""On random labels no method is better, so a report may mark only about one pair in twenty."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch

from lrgnn.core.task import Classification
from lrgnn.report import assessment
from lrgnn.report.tables import tested_difference as difference_of_runs
from lrgnn.report.tested import TestedFold

EXAMPLES, PAIRS = 200, 80
TASK = Classification("y", ("a", "b"))


def run_of(protocol, labels, leaning, random):
    """A method leans the same way on an example in every repeat, as a trained network does."""
    rows = np.arange(EXAMPLES)
    folds = []
    for number, tested in enumerate([rows] * 3 if protocol == "holdout" else np.split(rows, 10)):
        margins = torch.tensor(leaning + 0.3 * random.normal(size=EXAMPLES))[tested]
        logits, truth = torch.stack([-margins, margins], dim=1), torch.tensor(labels[tested])
        folds.append(TestedFold(number, TASK, tested, logits, truth, labels, 0 * tested, tested))
    scores = [float((fold.logits.argmax(1) == fold.targets).float().mean()) for fold in folds]
    assessed = assessment.assess(folds) if protocol == "holdout" else {}
    return SimpleNamespace(protocol=protocol, test={"folds": scores}, assessment=assessed)


@pytest.mark.parametrize("seeds", [1, 2])
@pytest.mark.parametrize("protocol", ["holdout", "nested", "crossfit", "paper"])
def test_about_one_pair_in_twenty_is_marked(protocol, seeds, monkeypatch):
    monkeypatch.setattr(assessment, "_RESAMPLES", 100)
    monkeypatch.setattr(assessment, "METRICS", {"classification": ["accuracy"]})
    random, marked = np.random.default_rng(0), 0
    for _ in range(PAIRS):
        labels = random.integers(2, size=EXAMPLES)
        first, second = (
            [run_of(protocol, labels, leaning, random) for _ in range(seeds)]
            for leaning in random.normal(size=(2, EXAMPLES))
        )
        marked += difference_of_runs(first, second).p < 0.05
    assert marked <= 7  # 5% is 4. Taking the repeats for independent samples marks half of them.


def test_a_real_difference_on_one_test_set_is_marked():
    random = np.random.default_rng(0)
    labels = random.integers(2, size=EXAMPLES)
    guess, informed = random.normal(size=(2, EXAMPLES)) + np.outer([0, 2], labels - 0.5)
    first, second = ([run_of("holdout", labels, each, random)] for each in (informed, guess))
    assert difference_of_runs(first, second).p < 0.001
