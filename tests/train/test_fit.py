from dataclasses import replace

import numpy as np
import pytest
import torch
from support import DEFAULTS, context_of, join_texts, learner_of, whole_batch
from torch.nn import functional

from lrgnn.autoattend.architectures import from_layers
from lrgnn.core.runtime import Compute
from lrgnn.core.tensors import load_tensors
from lrgnn.data.readers.generated import generate_paths, generate_rings
from lrgnn.data.splits import Fold, paper_splits
from lrgnn.method.architectures import from_listing
from lrgnn.train import modules
from lrgnn.train.finetune import FinetuneModule
from lrgnn.train.store import Fit

GRAPHS = generate_rings()
SPLIT = paper_splits(GRAPHS)[0]


def chain_fit(path, depth, *overrides):
    space, architecture = from_listing(";".join(f"sum {node}" for node in range(depth + 1)))
    learner = learner_of("train.hidden=16", "train.epochs=15", *overrides)
    return Fit(path, learner.in_space(space, architecture), GRAPHS, SPLIT.fold, 0, SPLIT.test)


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
    fit = chain_fit(tmp_path / "fit.json", 5, "train.lr=0.0002", "train.averaging=0")
    result = result_of(
        replace(fit, graphs=replace(GRAPHS, targets=targets), test=SPLIT.fold.validation)
    )
    scores = [epoch["validation_score"] for epoch in result.curve]
    assert result.test == result.validation == max(scores) > scores[-1]


@pytest.mark.parametrize("is_clearly_worse", [False, True])
def test_the_later_epochs_are_averaged_unless_that_is_clearly_worse(
    tmp_path, monkeypatch, is_clearly_worse
):
    epochs, end = [], FinetuneModule.on_train_epoch_end

    def recording(module):
        epochs.append(module.network.classifier.weight.detach().clone())
        end(module)

    scores = iter([0.5, 0.9, 0.8, 0.8, 0.6 if is_clearly_worse else 0.85])
    monkeypatch.setattr(FinetuneModule, "on_train_epoch_end", recording)
    monkeypatch.setattr(FinetuneModule, "judge", lambda *_: (1.0, next(scores)))
    result_of(fit := chain_fit(tmp_path / "fit.json", 2, "train.epochs=4", "train.averaging=0.5"))
    expected = epochs[1] if is_clearly_worse else (epochs[2] + epochs[3]) / 2
    torch.testing.assert_close(load_tensors(fit.weights)["classifier.weight"], expected)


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
        context = context_of(GRAPHS, replace(SPLIT.fold, validation=validation))
        states.append(fit.learner.fit(context).network.state_dict())
    torch.testing.assert_close(*states, atol=0, rtol=0)
    assert states[0]["cells.0.nodes.1.norm.running_mean"].any()


def test_a_fit_that_diverges_stops_and_has_no_score(tmp_path):
    result = result_of(chain_fit(tmp_path / "fit.json", 2, "train.lr=1e30"))
    assert (result.validation, result.test, result.curve) == (None, None, [])


def test_a_fit_is_kept_with_the_predictions_and_the_weights_of_its_best_epoch(tmp_path):
    fit = replace(chain_fit(tmp_path / "fit.json", 5, "train.epochs=4"), test=None)
    result, network = result_of(fit), fit.learner.build(GRAPHS.schema).eval()
    network.load_state_dict(load_tensors(fit.weights))
    logits = network(whole_batch(GRAPHS, only=list(SPLIT.fold.validation)))
    torch.testing.assert_close(fit.logits()["validation"], logits)
    assert (
        logits.argmax(1).numpy() == GRAPHS.targets[SPLIT.fold.validation]
    ).mean() == result.validation
    assert (result.seed, result.training["hidden"]) == (0, 16)


@pytest.mark.parametrize(
    ("options", "rates"),
    [
        ("train.optimizer=adamw", [1, 0.75, 0.25]),
        ("train.optimizer=sgd train.scheduler=none", [1, 1, 1]),
        (
            "train.optimizer=torch.optim.RMSprop train.scheduler=torch.optim.lr_scheduler.StepLR "
            "+train.scheduler_arguments.step_size=2",
            [1, 1, 0.1],
        ),
        (
            "train.scheduler=plateau +train.scheduler_arguments={patience:0,threshold:0.99}",
            [1, 1, 0.5],
        ),
    ],
)
def test_the_optimiser_and_its_schedule_are_those_asked_for(tmp_path, options, rates):
    watch = "+callbacks.rate._target_=pytorch_lightning.callbacks.LearningRateMonitor"
    fit = chain_fit(tmp_path / "fit.json", 1, "train.epochs=3", watch, *options.split())
    curve = result_of(fit).curve
    (name,) = (name for name in curve[0] if name.startswith("lr-"))
    assert name.lower() == "lr-" + fit.learner.training.optimizer.split(".")[-1].lower()
    assert [epoch[name] / 0.005 for epoch in curve] == pytest.approx(rates)


@pytest.mark.parametrize(
    ("able", "hidden", "precision"),
    [(True, 64, "bf16-mixed"), (False, 64, "32-true"), (True, 8, "32-true")],
)
def test_bfloat16_is_for_large_states_on_a_cpu_that_has_it(monkeypatch, able, hidden, precision):
    monkeypatch.setattr(modules, "has_quick_bfloat16", lambda: able)
    seen = []
    monkeypatch.setattr(
        FinetuneModule, "on_train_start", lambda self: seen.append(self.trainer.precision)
    )
    given = "command=finetune", "architecture=nci109", "train.batch_size=64", "train.epochs=1"
    learner = learner_of(*given, f"train.hidden={hidden}", "trainer.precision=auto")
    graphs = generate_paths(DEFAULTS.dataset, 8, 80)
    context = context_of(graphs, Fold(np.arange(64), np.arange(64, 80)))
    trained = learner.fit(context)
    exact = learner.logits(trained.network, context.store, context.fold.validation)
    assert seen == [precision]
    torch.testing.assert_close(trained.logits, exact)


@pytest.mark.parametrize(
    ("options", "steps"),
    [
        ("", [6, 12]),
        ("train.validations=3", [2, 4, 6, 8, 10, 12]),
        ("train.validations=50", list(range(1, 13))),
        ("train.validations=3 +trainer.val_check_interval=3", [3, 6, 9, 12]),
        ("train.validations=3 +trainer.check_val_every_n_epoch=2", [12]),
    ],
)
def test_a_fit_validates_as_often_as_it_is_told(monkeypatch, options, steps):
    seen = []
    monkeypatch.setattr(
        FinetuneModule, "on_validation_end", lambda self: seen.append(self.global_step)
    )
    given = "command=finetune", "architecture=nci109", "train.batch_size=4", "train.epochs=2"
    learner = learner_of(*given, "train.hidden=8", *options.split())
    learner.fit(context_of(GRAPHS, Fold(np.arange(24), np.arange(24, 40))))
    assert seen == steps


def test_a_fit_ends_once_its_validation_loss_is_zero(tmp_path, monkeypatch):
    losses = iter([0.5, 1e-9, 0.0, 0.5])
    monkeypatch.setattr(FinetuneModule, "judge", lambda *_: (next(losses), 1.0))
    curve = result_of(chain_fit(tmp_path / "fit.json", 1)).curve
    assert [epoch["validation_loss"] for epoch in curve] == [0.5, 1e-9, 0]


def test_bfloat16_leaves_texts_of_like_length_together_and_attention_in_float32(monkeypatch):
    monkeypatch.setattr(modules, "has_quick_bfloat16", lambda: True)
    monkeypatch.setattr(modules, "BFLOAT16_FROM", 0)
    attend, attended, batches = functional.scaled_dot_product_attention, set(), []

    def watched_attention(*parts):
        attended.add((output := attend(*parts)).dtype)
        return output

    def watch_batch(module, batch, _):
        batches.append((module.trainer.precision, len(set(batch.host_sizes))))

    monkeypatch.setattr(functional, "scaled_dot_product_attention", watched_attention)
    monkeypatch.setattr(FinetuneModule, "on_train_batch_start", watch_batch)
    texts = join_texts(["word " * length for length in (8, 16, 24, 32) for _ in range(4)])
    options = "dataset=sst5", "train.batch_size=4", "train.epochs=1", "trainer.precision=auto"
    learner = learner_of(*options).in_space(*from_layers("text", "conv1 0 gru conv3"))
    learner.fit(context_of(texts, Fold(np.arange(16), np.arange(8))))
    assert (batches, attended) == ([("bf16-mixed", 1)] * 4, {torch.float32})


def test_the_cooldown_holds_the_rate_and_then_lowers_it_in_equal_steps():
    learner = learner_of(
        "train.scheduler=cooldown", "train.epochs=10", "architecture=chain1", "command=finetune"
    )
    context = context_of(GRAPHS, SPLIT.fold)
    module = FinetuneModule(learner.build(GRAPHS.schema), learner.training, context)
    optimizer, rates = torch.optim.SGD(module.parameters(), lr=1.0), []
    scheduler = module.configure_scheduler(optimizer)
    for _ in range(10):
        rates += scheduler.get_last_lr()
        optimizer.step()
        scheduler.step()
    assert rates == pytest.approx([1] * 7 + [0.75, 0.5, 0.25])


@pytest.mark.parametrize(
    "callback",
    [
        ["WeightAveraging"],
        [
            "EarlyStopping",
            "+callbacks.own.monitor=val/loss",
            "+callbacks.own.patience=2",
            "+callbacks.own.min_delta=9",
        ],
    ],
)
def test_a_callback_that_averages_or_stops_early_takes_the_place_of_the_mean(tmp_path, callback):
    own = f"+callbacks.own._target_=pytorch_lightning.callbacks.{callback[0]}", *callback[1:]
    fits = [
        chain_fit(tmp_path / f"{share}.json", 2, "train.epochs=4", f"train.averaging={share}", *own)
        for share in (0, 1)
    ]
    for fit in fits:
        result_of(fit)
    torch.testing.assert_close(*(load_tensors(fit.weights) for fit in fits))
