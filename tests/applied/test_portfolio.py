"""The parts of model=auto, against their libraries and against brute force."""

from contextlib import nullcontext

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.kernel_ridge import KernelRidge as StockRidge
from support import DEFAULTS, colour_histogram, context_of, join, random_graph_list

from lrgnn.applied.explain.occlusion import occluded
from lrgnn.applied.learners import ridge, trees
from lrgnn.applied.learners.blending import blend, conformal_reach, kept_residuals
from lrgnn.applied.learners.forest import Forest
from lrgnn.applied.learners.neighbours import Neighbours
from lrgnn.applied.learners.tree_arrays import from_lightgbm, from_sklearn
from lrgnn.applied.learners.whole_graphs import Statistics, WlCounts
from lrgnn.core.errors import OutOfTimeError
from lrgnn.core.pace import Pace
from lrgnn.core.task import Classification, Regression
from lrgnn.data.splits import Fold

SETTINGS = {"settings": DEFAULTS.model, "training": DEFAULTS.train}
FOLD = Fold(np.arange(30), np.arange(30, 40))


def toy(*featurizers):
    return join(random_graph_list(0, range(3, 43))).featurized(featurizers, FOLD.train)


def test_trees_as_tensors_give_their_libraries_answers():
    lightgbm = pytest.importorskip("lightgbm")
    random = np.random.default_rng(0)
    x = np.hstack([random.integers(3, size=(200, 3)), random.normal(size=(200, 3))]).astype("f4")
    y = np.stack([x[:, 0] * x[:, 4], x[:, 5] > 0], axis=1)
    boosters = [lightgbm.train({"verbose": -1}, lightgbm.Dataset(x, each), 9) for each in y.T]
    groups = [
        [from_lightgbm(t["tree_structure"]) for t in b.dump_model()["tree_info"]] for b in boosters
    ]
    expected = np.stack([each.predict(x) for each in boosters], axis=1)
    assert Forest.of(groups)(torch.from_numpy(x)).numpy() == pytest.approx(expected, abs=1e-5)
    stock = ExtraTreesRegressor(5, min_samples_leaf=2, random_state=0).fit(x, y)
    ours = Forest.of([[from_sklearn(each.tree_, 1 / 5) for each in stock]])
    assert ours(torch.from_numpy(x)).numpy() == pytest.approx(stock.predict(x), abs=1e-5)


def test_boosting_in_a_process_without_torch_gives_the_same(monkeypatch):
    pytest.importorskip("lightgbm")
    learner = trees.BoostedTrees(rounds=5, parameters={"min_data_in_leaf": 2}, **SETTINGS)
    predicted = []
    for apart in False, True:
        monkeypatch.setattr(trees, "BOOSTS_APART", apart)
        predicted.append(learner.fit(context_of(toy(Statistics()), FOLD)).logits)
    assert predicted[0].equal(predicted[1]) and predicted[0].std() > 0


@given(st.integers(0, 1000))
def test_similarity_is_the_sum_of_minima_over_the_sum_of_maxima(seed):
    own, new = (
        torch.from_numpy(np.random.default_rng([seed, n]).poisson(n, (n, 9))) for n in (2, 3)
    )
    pairs = new.unsqueeze(1), own
    expected = torch.minimum(*pairs).sum(2) / torch.maximum(*pairs).sum(2)
    torch.testing.assert_close(Neighbours.of(own.byte())(new.byte()), expected)


def test_the_kernel_machine_equals_scikit_learns(monkeypatch):
    monkeypatch.setattr(ridge, "_PENALTIES", [0.1])
    context = context_of(graphs := toy(WlCounts()), FOLD)
    counts, y = graphs.schema.featurizers[0].block(graphs), graphs.targets[FOLD.train]
    kernel = Neighbours.of(counts[FOLD.train])(counts).numpy()
    stock = StockRidge(0.1, kernel="precomputed").fit(kernel[FOLD.train], y - y.mean())
    predicted = ridge.KernelRidge(**SETTINGS).fit(context).logits[:, 1].numpy()
    assert (predicted + 2) / 4 == pytest.approx(
        stock.predict(kernel[FOLD.validation]) + y.mean(), abs=1e-4
    )


@pytest.mark.parametrize("rows", [range(12), [1, 4, 5, 9], [3], []])
def test_one_kernel_serves_penalty_after_penalty(rows):
    points, rows = np.random.default_rng(0).normal(size=(12, 5)), np.array(rows, int)
    exact, targets = points @ points.T, points[rows, :2]
    kernel = torch.from_numpy(exact).float()
    for penalty in 0.1, 0.5, 2:
        expected, own = np.zeros((12, 2)), exact[np.ix_(rows, rows)]
        expected[rows] = np.linalg.solve(own + penalty * np.eye(len(rows)), targets)
        duals = ridge._solve(kernel, rows, targets, penalty)
        assert duals.numpy() == pytest.approx(expected, abs=1e-4)


def test_colour_counts_are_the_weisfeiler_lehman_histogram():
    graphs = join(listed := random_graph_list(1))
    counts = WlCounts().fitted(graphs, np.arange(len(graphs))).block(graphs)
    for row, graph in zip(counts, listed, strict=True):
        assert sorted(row[row > 0].tolist()) == sorted(colour_histogram(*graph, 3).values())


def test_an_occluded_graph_is_the_graph_without_that_node():
    labels, edges = (listed := random_graph_list(0))[2]
    variants, _ = occluded(join(listed), 2, np.array([0, 5]))
    left = [
        (np.delete(labels, n), (kept := edges[:, (edges != n).all(0)]) - (kept > n)) for n in (0, 5)
    ]
    assert variants.columns.tolist() == join(left).columns.tolist()
    assert variants.node_features.labels.tolist() == join(left).node_features.labels.tolist()


def test_the_blend_weighs_by_the_errors_and_leaves_out_the_useless():
    truth, noise = torch.randn(4000, 1), torch.randn(3, 4000, 1)
    members = [truth + noise[0], truth + 2 * noise[1], 3 * noise[2] - truth]
    weights = blend(Regression(("y",)), members, truth).weights
    assert weights.tolist() == pytest.approx([0.8, 0.2, 0], abs=0.07)  # as 1 / variance


def test_the_blend_calibrates_overconfident_logits():
    true = torch.randn(4000, 3)
    targets = torch.distributions.Categorical(logits=true).sample()
    claimed = [5 * true + torch.tensor([2.0, 0, 0])]
    predicted = blend(Classification("y", ("a", "b", "c")), claimed, targets).of(claimed)
    assert (predicted.softmax(1) - true.softmax(1)).abs().mean() < 0.02


def test_an_interval_reaches_the_conformal_rank_and_is_endless_with_too_few_residuals():
    targets = torch.stack([torch.arange(1.0, 20), torch.arange(1.0, 20)], dim=1).flip(0).double()
    targets[5:, 1] = torch.nan
    residuals = kept_residuals(Regression(("a", "b")), torch.zeros(19, 2), targets)
    assert conformal_reach(residuals, 0.9).tolist() == [18, torch.inf]  # the 18th of 19
    assert conformal_reach(residuals, 0.5).tolist() == [10, 17]


@pytest.mark.parametrize(
    ("spent", "done", "stops"),
    [(1, 0.001, False), (30, 0.5, False), (30, 0.2, True), (101, 0, True)],
)
def test_a_job_is_stopped_once_it_is_clear_that_it_would_be_late(monkeypatch, spent, done, stops):
    monkeypatch.setattr("time.time", lambda: spent)
    with pytest.raises(OutOfTimeError) if stops else nullcontext():
        Pace(allowance=100, started=0)(done)
