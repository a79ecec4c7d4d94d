from dataclasses import replace

import pytest
import torch
from support import SETTINGS, TINY

from lrgnn.cli import configure
from lrgnn.data.rings import generate_rings
from lrgnn.data.splits import Fold, paper_splits
from lrgnn.models.lrgnn import Lrgnn
from lrgnn.models.lrgnn_space import LrgnnSpace
from lrgnn.runtime import Compute
from lrgnn.search.differentiable import AlternatingModule
from lrgnn.search.jobs import SupernetJob
from lrgnn.search.problem import SearchProblem
from lrgnn.training.trainer import train

GRAPHS = generate_rings()
FOLD = paper_splits(GRAPHS)[-1].fold
MODEL = Lrgnn(LrgnnSpace("full", 2, 1), SETTINGS)


def supernet(*overrides):
    return AlternatingModule(MODEL, configure(*TINY, *overrides).search, GRAPHS, FOLD, 0, "cpu")


@pytest.mark.parametrize(("alternate", "order"), [("batch", "WAWAWA"), ("pass", "WWWA")])
def test_w_moves_only_on_training_data_and_alpha_only_on_validation_data(alternate, order):
    module = supernet(f"search.alternate={alternate}", "search.threshold=0")
    step, seen = module.training_step, []

    def states():
        parts = {"W": module.network, "A": module.alpha}
        return {
            n: torch.cat([v.flatten() for v in p.state_dict().values()]) for n, p in parts.items()
        }

    def watched_step(planned):
        before = states()
        step(planned)
        (moved,) = [name for name, after in states().items() if not after.equal(before[name])]
        assert set(planned[1]) <= set(FOLD.train if moved == "W" else FOLD.validation)
        assert all(parameter.grad is None for parameter in module.parameters())
        seen.append(moved)

    module.training_step = watched_step
    train(module, 1, "cpu")
    assert "".join(seen) == order


def test_alpha_stays_still_while_w_warms_up():
    module = supernet("search.epochs=4", "search.warm_up=0.5")
    start = module.alpha.weights()
    train(module, 4, "cpu")
    assert [epoch.weights == start for epoch in module.history] == [True, True, False, False]
    assert ["alpha_loss" in epoch.metrics for epoch in module.history] == [False, False, True, True]


def test_the_temperature_falls_linearly_and_the_rates_by_cosine():
    module, rates = supernet("search.epochs=3"), []
    module.after_epoch = lambda module: rates.append(module.adams[0].param_groups[0]["lr"])
    train(module, 3, "cpu")
    temperatures = [epoch.metrics["temperature"] for epoch in module.history]
    assert temperatures == pytest.approx([0.5, 0.2525, 0.005])
    assert rates == pytest.approx([0.005, 0.0005 + 0.0045 * 0.75, 0.0005 + 0.0045 * 0.25])


@pytest.mark.parametrize(("threshold", "computed"), [(0, 18), (0.05, 3)])
def test_light_candidates_are_not_computed(threshold, computed):
    module, calls = supernet(), []
    module.alpha.logits.data[:, 0] = 10  # every connection ON, every merge CONCAT
    module.alpha.snapshot()
    for node in module.network.cells[0].nodes.values():
        for candidate in node.merge.candidates.values():
            candidate.register_forward_hook(lambda *_: calls.append(1))
    module.network(module.store.batch(FOLD.validation), module.alpha.sample(0.5, threshold, None))
    assert len(calls) == computed


def test_a_search_stopped_after_any_epoch_ends_exactly_the_same(tmp_path, monkeypatch):
    config = configure(*TINY, "search.epochs=3", "search.dropout=0.2")
    problem = SearchProblem(tmp_path / "a", MODEL, config.search, config.train, GRAPHS, FOLD, 0)
    alone, stopped = (
        SupernetJob(p, 0, AlternatingModule) for p in (problem, replace(problem, folder=tmp_path))
    )
    alone.run(Compute())
    save = SupernetJob._save

    def save_and_stop(job, module):
        save(job, module)
        raise TimeoutError

    monkeypatch.setattr(SupernetJob, "_save", save_and_stop)
    for epochs in 1, 2, 3:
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
    config = configure("search=evolution", *(f"search.{key}" for key in keys))
    fold = Fold(FOLD.train[:100], FOLD.validation[:20])  # 10 steps to train, 2 to score
    problem = SearchProblem(tmp_path, MODEL, config.search, config.train, GRAPHS, fold, 0)
    assert problem.supernet_work() == pytest.approx([1.5, 1.5, 3, 0.3])
