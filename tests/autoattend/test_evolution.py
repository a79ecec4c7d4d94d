from itertools import islice
from pathlib import Path

import pytest
import torch
from support import FEW_OPS, TINY, context_of, findings, in_space, join_texts, read, run_here

from lrgnn.autoattend.evolution import best_first, evolve
from lrgnn.autoattend.space import AutoAttendSpace
from lrgnn.config.compose import configure
from lrgnn.data.splits import Fold
from lrgnn.nas.jobs import SupernetJob
from lrgnn.nas.single_path import SinglePathModule
from lrgnn.train.trainer import TrainerOptions, train

SPACE = AutoAttendSpace("text", 4)
SEARCH = configure("search.population=30", "search.parents=20", "search.rounds=40").search
SHORT = *FEW_OPS, "tune.trials=0", "search.hidden=8"


def grus(architecture):
    return 0.0, sum(architecture[f"layer{index}_stem"] == "gru" for index in range(1, 5))


@pytest.mark.parametrize(("sign", "best"), [(1, 4), (-1, 0)])
def test_evolution_finds_a_known_optimum_and_its_population_shifts_to_it(sign, best):
    scores = {}
    rounds = list(evolve(SPACE, grus, scores, SEARCH, sign, 0))
    assert grus(best_first(scores, sign)[0])[1] == best
    first, last = (
        sum(each.weights[f"layer{index}_stem"]["gru"] for index in range(1, 5))
        for each in (rounds[0], rounds[-1])
    )
    assert sign * last > sign * first


def test_a_resumed_evolution_scores_no_architecture_twice():
    asked, scores = [], {}

    def validate(architecture):
        asked.append(architecture)
        return grus(architecture)

    list(islice(evolve(SPACE, validate, scores, SEARCH, 1, 0), 3))
    resumed = list(evolve(SPACE, validate, scores, SEARCH, 1, 0))
    assert resumed == list(evolve(SPACE, grus, {}, SEARCH, 1, 0))
    assert len(asked) == len(set(asked))


def test_a_step_moves_and_keeps_state_for_the_weights_of_its_path_alone():
    texts = join_texts(["a b", "c", "b c a", "a"])
    settings = configure(*TINY, "search.steps=1", "search.weight_decay=0.1").search
    fold = Fold(*torch.arange(4).view(2, 2).numpy())
    module = SinglePathModule(in_space(SPACE), settings, context_of(texts, fold))
    before = {name: weight.clone() for name, weight in module.network.ops.named_parameters()}
    called = set()
    for name, op in module.network.ops.items():
        op.register_forward_hook(lambda *_, name=name: called.add(name))
    train(module, 1, TrainerOptions(), Path())
    weights = dict(module.network.ops.named_parameters())
    used = {name for name in weights if name.split(".")[0] in called}
    assert 0 < len(used) < len(weights) / 10
    assert used == {name for name in weights if not weights[name].equal(before[name])}
    assert used == {name for name in weights if weights[name] in module.trainer.optimizers[0].state}


@pytest.mark.parametrize("model", ["lrgnn", "autoattend"])
def test_a_search_stopped_in_training_and_in_evolution_ends_alike(tmp_path, monkeypatch, model):
    options = *SHORT, f"model={model}", "search=evolution", "search.rounds=2", "search.audit=3"
    run_here(tmp_path / "alone", *options)
    save, stops = SupernetJob.record, [2, 4]

    def save_and_stop(job, epoch):
        save(job, epoch)
        if stops and len(job.history()) == stops[0]:
            raise InterruptedError(stops.pop(0))

    monkeypatch.setattr(SupernetJob, "record", save_and_stop)
    for _ in range(2):
        with pytest.raises(InterruptedError):
            run_here(tmp_path / "stopped", *options)
    assert len(run_here(tmp_path / "stopped", *options)["audit"]) == 3
    assert findings(tmp_path / "stopped") == findings(tmp_path / "alone")


@pytest.mark.parametrize("search", ["random", "bayes"])
def test_the_sampling_searches_work_on_autoattend(tmp_path, search):
    result = run_here(tmp_path, *SHORT, "model=autoattend", f"search={search}")
    assert len(result["candidates"]) == 2
    assert read(tmp_path / "architecture.json")["pool"] == "macro"
