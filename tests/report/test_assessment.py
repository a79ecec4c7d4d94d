from functools import partial

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics

from lrgnn.core.metrics import METRICS, weighted_scores
from lrgnn.core.task import Classification, MultiLabel, Regression
from lrgnn.report.assessment import against_control, assess
from lrgnn.report.tested import TestedFold
from lrgnn.report.text import cautions

TASKS = [
    *(Classification("y", tuple(c), m) for c in ("ab", "abc") for m in METRICS["classification"]),
    *(MultiLabel(("a", "b"), (("0", "1"),) * 2, m) for m in METRICS["multilabel"]),
    *(Regression(("a", "b"), m, (1.0, 2.0), (3.0, 4.0)) for m in METRICS["regression"]),
]


@pytest.mark.parametrize("task", TASKS, ids=lambda task: f"{task.kind}-{task.metric}")
@given(seed=st.integers(0, 999))
def test_a_weighted_score_is_that_of_scikit_learn_on_the_resample(task, seed):
    random = np.random.default_rng(seed)
    logits = torch.from_numpy(random.integers(-2, 3, (30, task.outputs)) + 0.5)  # with ties
    targets = torch.arange(30) % task.outputs
    if not isinstance(task, Classification):
        targets = torch.from_numpy(random.choice([0, 0, 1, 1, np.nan], (30, 2)))
    counts = random.integers(0, 3, 30)
    drawn = np.arange(30).repeat(counts)
    ours = weighted_scores(task.metric, task.answers(logits, targets), counts[None].astype(float))
    expected = by_scikit_learn(task.metric, *task.answers(logits[drawn], targets[drawn]))
    assert ours[0] == pytest.approx(expected)


def by_scikit_learn(metric, kind, predicted, truth):
    function = (
        getattr(metrics, f"{metric}_score", None)
        or {
            "micro_f1": metrics.f1_score,
            "macro_f1": partial(metrics.f1_score, average="macro"),
            "mcc": metrics.matthews_corrcoef,
            "rmse": metrics.root_mean_squared_error,
            "mae": metrics.mean_absolute_error,
            "spearman": lambda *pair: stats.spearmanr(*pair).statistic,
        }[metric]
    )
    known = np.isfinite(truth)
    if kind != "regression" and metric not in ("roc_auc", "average_precision"):
        if kind == "classification":
            return function(truth.argmax(axis=1), predicted.argmax(axis=1))
        if metric == "macro_f1":
            columns = zip(truth.T, predicted.T, known.T, strict=True)
            return np.mean([metrics.f1_score(t[k], p[k] > 0) for t, p, k in columns])
        return function(truth[known], predicted[known] > 0)
    columns = list(zip(truth.T, predicted.T, known.T, strict=True))
    columns = columns[1:] if kind == "classification" and len(columns) == 2 else columns
    return np.mean([function(t[k], p[k]) for t, p, k in columns])


def fold_of(predicted, truth, copies=1, first=0):
    """With so many copies of each example, which are one group."""
    logits, truth = (
        torch.eye(2)[np.repeat(predicted, copies)],
        torch.tensor(np.repeat(truth, copies)),
    )
    task, examples = Classification("y", ("a", "b")), first + np.arange(len(truth))
    return TestedFold(0, task, examples, logits, truth, np.array([0, 0, 1]), 0, examples // copies)


TRUTH, RIGHT_90 = [0] * 70 + [1] * 30, [0] * 65 + [1] * 30 + [0] * 5


def test_copies_do_not_narrow_an_interval_and_few_groups_or_hits_have_none():
    once, copied = (assess([fold_of(RIGHT_90, TRUTH, copies)]) for copies in (1, 20))
    assert copied["interval"] == pytest.approx(once["interval"], abs=0.01)
    assert assess([fold_of([0, 1] * 5, [0, 1] * 5, 20)])["interval"] is None
    assert assess([fold_of(RIGHT_90, [0] * 97 + [1] * 3)])["interval"] is None


def test_the_verdict_is_paired_and_needs_more_than_noise():
    found, guess = [fold_of(RIGHT_90, TRUTH)], [fold_of([0] * 100, TRUTH)]
    lucky = [fold_of([*RIGHT_90[:-1], 1], TRUTH)]
    verdicts = [against_control(*pair) for pair in [(found, guess), (guess, found), (lucky, found)]]
    assert [each["verdict"] for each in verdicts] == ["win", "loss", "undecided"]
    assert verdicts[0]["difference"] == pytest.approx(0.2)


def test_the_verdict_over_folds_has_the_corrected_t_interval():
    wrong = [0, 1, 2, 3]  # of ten, in each fold
    found = [fold_of([0] * 10, [0] * 10, first=10 * n) for n in range(4)]
    control = [fold_of([1] * n + [0] * (10 - n), [0] * 10, first=10 * n) for n in wrong]
    reach = 3.1824 * np.std(wrong, ddof=1) / 10 * (1 / 4 + 1 / 2) ** 0.5
    interval = against_control(found, control)["interval"]
    assert interval == pytest.approx([0.15 - reach, 0.15 + reach], abs=1e-4)


def test_a_hand_worked_assessment():
    truth, predicted = [0] * 70 + [1] * 30, [0] * 65 + [1] * 30 + [0] * 5
    found = assess([fold_of(predicted, truth)] * 2)  # two seeds on one test set
    assert (found["examples"], found["constant"], found["at_chance"]) == (100, 0.7, False)
    assert found["interval"] == pytest.approx([0.8256, 0.9448], abs=1e-4)  # Wilson's for 90 of 100
    assert found["metrics"]["f1"] == pytest.approx(25 / 30)
    assert found["metrics"]["roc_auc"] == pytest.approx(metrics.roc_auc_score(truth, predicted))


def test_chance_no_messages_and_the_smoke_budget_are_said():
    lucky = assess([fold_of([0] * 99 + [1], [0] * 70 + [1] * 30)])
    result = {"assessment": lucky, "architecture": {"depth": 0, "decisions": {}}, "budget": "smoke"}
    assert [c.split(":")[0].split()[-1] for c in cautions(result)] == [
        "chance",
        "messages",
        "nothing.",
    ]
    assert cautions({"architecture": {"depth": 2, "decisions": {}}, "budget": "brief"}) == []
