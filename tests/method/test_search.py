from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from support import SEVERAL_STEPS, TINY, context_of, in_space, soft_mixture
from torch.optim.optimizer import register_optimizer_step_post_hook

from lrgnn.config.compose import configure
from lrgnn.core.runtime import Compute
from lrgnn.data.readers.generated import generate_rings
from lrgnn.data.splits import Fold, paper_splits
from lrgnn.method.search import AlternatingModule
from lrgnn.method.space import make_space
from lrgnn.nas import jobs
from lrgnn.nas.jobs import SupernetJob
from lrgnn.nas.problem import SearchProblem
from lrgnn.nas.strategy import make_strategy
from lrgnn.train.executor import Executor
from lrgnn.train.trainer import TrainerOptions, train

GRAPHS = generate_rings()
FOLD = paper_splits(GRAPHS)[-1].fold
LEARNER = in_space(make_space("full", 2, 1))


def supernet(*overrides):
    settings = configure(*TINY, "dataset.batch_size=64", *overrides).search  # three steps an epoch
    return AlternatingModule(LEARNER, settings, context_of(GRAPHS, FOLD))


def trained(module, epochs, also=lambda: None, **arguments):
    """For each epoch: what was logged, alpha, and what `also` gives."""
    history = []
    record = lambda row: history.append((row, module.alpha.weights(), also()))  # noqa: E731
    train(module, epochs, TrainerOptions(arguments), Path(), record)
    return history


def problem_of(folder, *overrides, fold=FOLD):
    config = configure(*overrides)
    problem = SearchProblem(folder, LEARNER, config.search, GRAPHS, fold, 0, Executor(1, Compute()))
    return make_strategy(config.search), problem


@pytest.mark.parametrize(("alternate", "order"), [("batch", "WAWAWA"), ("pass", "WWWA")])
def test_w_moves_only_on_training_data_and_alpha_only_on_validation_data(alternate, order):
    module = supernet(f"search.alternate={alternate}", "search.threshold=0")
    step, seen = module.training_step, []

    def states():
        parts = {"W": module.network, "A": module.alpha}
        return {
            n: torch.cat([v.flatten() for v in p.state_dict().values()]) for n, p in parts.items()
        }

    def watched_step(batch, batch_idx):
        before = states()
        step(batch, batch_idx)
        (moved,) = [name for name, after in states().items() if not after.equal(before[name])]
        assert set(module.plan_epoch()[batch_idx]) <= set(
            FOLD.train if moved == "W" else FOLD.validation
        )
        assert all(parameter.grad is None for parameter in module.parameters())
        seen.append(moved)

    module.training_step = watched_step
    trained(module, 1)
    assert "".join(seen) == order


def test_alpha_stays_still_while_w_warms_up():
    module = supernet("search.epochs=4", "search.warm_up=0.5")
    start = module.alpha.weights()
    history = trained(module, 4)
    assert [weights == start for _, weights, _ in history] == [True, True, False, False]
    assert ["alpha_loss" in row for row, *_ in history] == [False, False, True, True]


@pytest.mark.parametrize("noise", [True, False])
def test_the_default_sample_is_equation_1(noise):
    module = supernet()
    module.noise, (name, row) = noise, next(iter(module.logits.items()))
    gumbels = torch.tensor(np.random.default_rng(module.seed).gumbel(size=2), dtype=torch.float)
    expected = ((row + gumbels * noise) / 0.4).softmax(0)
    torch.testing.assert_close(module.sample(module.logits, 0.4)[name], expected)


def test_the_temperature_falls_linearly_and_the_rates_by_cosine():
    module = supernet("search.epochs=3", "search.temperature=[0.5,0.05]")
    rows, _, rates = zip(
        *trained(module, 3, lambda: module.trainer.optimizers[0].param_groups[0]["lr"]), strict=True
    )
    temperatures = [row["temperature"] for row in rows]
    assert temperatures == pytest.approx([0.5, 0.275, 0.05])
    assert rates == pytest.approx([0.005, 0.0005 + 0.0045 * 0.75, 0.0005 + 0.0045 * 0.25])


@pytest.mark.parametrize(("threshold", "computed"), [(0, 18), (0.05, 3)])
def test_light_candidates_are_not_computed(threshold, computed):
    module, calls = supernet(), []
    module.alpha.logits.data[:, 0] = 10  # every connection ON, every merge CONCAT
    for node in module.network.cells[0].nodes.values():
        for candidate in node.merge.candidates.values():
            candidate.register_forward_hook(lambda *_: calls.append(1))
    module.network(module.store.batch(FOLD.validation), soft_mixture(module.alpha, threshold))
    assert len(calls) == computed


def test_clipping_bounds_the_gradients_of_both_optimisers():
    module, norms = supernet("search.threshold=0"), {}

    def watch(optimizer, *_):
        gradients = [p.grad for p in optimizer.param_groups[0]["params"] if p.grad is not None]
        norms[optimizer] = float(torch.nn.utils.get_total_norm(gradients))

    hook = register_optimizer_step_post_hook(watch)
    trained(module, 1, gradient_clip_val=1e-4)
    hook.remove()
    assert list(norms.values()) == pytest.approx([1e-4, 1e-4], rel=0.05)


@pytest.mark.parametrize("patience", [None, 2])
def test_a_search_stopped_after_any_epoch_ends_exactly_the_same(tmp_path, monkeypatch, patience):
    options = *TINY, SEVERAL_STEPS, "search.epochs=4", "search.dropout=0.2"
    strategy, problem = problem_of(tmp_path / "a", *options)
    if patience:  # No epoch improves by that much, so the third is the last.
        stop = {"_target_": "pytorch_lightning.callbacks.EarlyStopping", "monitor": "val/loss"}
        callbacks = {"stop": stop | {"patience": patience, "min_delta": 100}}
        problem = replace(problem, trainer=TrainerOptions(callbacks=callbacks))
    alone, stopped = (
        SupernetJob(strategy, p, 0) for p in (problem, replace(problem, folder=tmp_path))
    )
    alone.run(Compute())
    assert (len(alone.finished()), alone.diverged) == (3 if patience else 4, False)
    save = jobs._save

    def save_and_stop(*state):
        save(*state)
        raise TimeoutError

    monkeypatch.setattr(jobs, "_save", save_and_stop)
    for epochs in range(1, len(alone.finished()) + 1):
        with pytest.raises(TimeoutError):
            stopped.run(Compute())
        assert (len(stopped.history()), stopped.finished()) == (epochs, None)
    stopped.run(Compute())
    assert [e.weights for e in stopped.finished()] == [e.weights for e in alone.finished()]


def test_the_time_left_counts_the_steps_that_evolution_takes(tmp_path):
    keys = (
        "epochs=2",
        "steps=5",
        "paths=3",
        "batch_size=10",
        "population=50",
        "parents=5",
        "rounds=1",
    )
    fold = Fold(FOLD.train[:100], FOLD.validation[:20])  # 10 steps to train, 2 to score
    strategy, problem = problem_of(
        tmp_path, "search=evolution", *(f"search.{key}" for key in keys), fold=fold
    )
    assert strategy.steps(problem) == pytest.approx([1.5, 1.5, 3, 0.3])
