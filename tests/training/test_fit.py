from dataclasses import replace

import pytest
import torch
from support import SETTINGS

from lrgnn.cli import configure
from lrgnn.data.rings import generate_rings
from lrgnn.data.splits import paper_splits
from lrgnn.models.architectures import from_listing
from lrgnn.models.lrgnn import Lrgnn
from lrgnn.runtime import Compute
from lrgnn.training.fit import FinetuneModule, Fit
from lrgnn.training.trainer import train

GRAPHS = generate_rings()
SPLIT = paper_splits(GRAPHS)[0]


def chain_fit(path, depth, *overrides):
    space, architecture = from_listing(";".join(f"sum {node}" for node in range(depth + 1)))
    settings = configure("train.hidden=16", "train.epochs=15", *overrides).train
    return Fit(
        path, Lrgnn(space, SETTINGS), architecture, settings, GRAPHS, SPLIT.fold, 0, SPLIT.test
    )


def result_of(fit):
    fit.run(Compute())
    return fit.finished()


def test_the_built_in_dataset_needs_depth(tmp_path):
    shallow, deep = (result_of(chain_fit(tmp_path / "fit.json", depth)) for depth in (2, 5))
    assert shallow.test < 0.65
    assert min(epoch["train_loss"] for epoch in shallow.curve) > 0.67  # chance is ln 2
    assert deep.test >= 0.9


def test_the_test_score_is_that_of_the_best_validation_epoch(tmp_path):
    # Validating on the opposite labels makes the best epoch an early one.
    targets = GRAPHS.targets.copy()
    targets[SPLIT.fold.validation] ^= 1
    fit = chain_fit(tmp_path / "fit.json", 5, "train.lr=0.0002")
    result = result_of(
        replace(fit, graphs=replace(GRAPHS, targets=targets), test=SPLIT.fold.validation)
    )
    scores = [epoch["validation_score"] for epoch in result.curve]
    assert result.test == result.validation == max(scores) > scores[-1]


def test_test_labels_change_only_the_test_score(tmp_path):
    fit = chain_fit(tmp_path / "fit.json", 5, "train.epochs=6", "train.optimizer=adagrad")
    targets = GRAPHS.targets.copy()
    targets[SPLIT.test] ^= 1
    true, flipped = result_of(fit), result_of(replace(fit, graphs=replace(GRAPHS, targets=targets)))
    assert true.curve == flipped.curve
    assert true.test == pytest.approx(1 - flipped.test)


@pytest.mark.parametrize("statistics", ["measured", "running"])
def test_validation_data_leaves_no_trace_in_the_network(tmp_path, statistics):
    fit = chain_fit(tmp_path / "a", 5, "train.epochs=1", f"train.norm_statistics={statistics}")
    states = []
    for validation in SPLIT.fold.validation, SPLIT.test:
        torch.manual_seed(0)
        network = fit.model.network(GRAPHS.schema, 16, 0.0, fit.architecture)
        fold = replace(SPLIT.fold, validation=validation)
        train(FinetuneModule(network, fit.settings, GRAPHS, fold, 0, "cpu"), 1, "cpu")
        states.append(network.state_dict())
    torch.testing.assert_close(*states, atol=0, rtol=0)
    assert states[0]["cells.0.nodes.1.norm.running_mean"].any()


def test_a_fit_that_diverges_stops_and_has_no_score(tmp_path):
    result = result_of(chain_fit(tmp_path / "fit.json", 2, "train.lr=1e30"))
    assert (result.validation, result.test, result.curve) == (None, None, [])
