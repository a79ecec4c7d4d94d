"""Single measurements. Each gets a fresh process, so none inherits an allocator or a peak."""

import math
import os
import resource
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from statistics import fmean, median
from typing import Any

import numpy as np
import torch
from joblib import cpu_count
from joblib.externals.loky import get_reusable_executor
from pytorch_lightning.callbacks import LambdaCallback
from torch.nn import functional
from torch.utils.flop_counter import FlopCounterMode
from torch_geometric.loader import DataLoader

from benchmarks.plain import PlainNetwork, to_pyg
from lrgnn.config.compose import configure
from lrgnn.config.schema import Config
from lrgnn.core.processes import keep_freed_memory
from lrgnn.core.runtime import Compute
from lrgnn.data.batching import GraphStore
from lrgnn.data.datasets import load_dataset
from lrgnn.data.graphs import Graphs, Labels
from lrgnn.data.splits import paper_splits
from lrgnn.nas.weight_sharing import SupernetModule
from lrgnn.train.architectures import load_architecture
from lrgnn.train.executor import Executor
from lrgnn.train.finetune import FinetuneModule
from lrgnn.train.learner import FitContext, make_learner
from lrgnn.train.modules import FoldModule
from lrgnn.train.store import Fit
from lrgnn.train.trainer import TrainerOptions, make_module, train

CORES = cpu_count(only_physical_cores=True)
BATCH = 128
# With no download at hand, generated graphs of NCI109's number and size.
GENERATED = "dataset=paths", "dataset.hops=7", "dataset.graphs=4127", f"dataset.batch_size={BATCH}"
DATASET = GENERATED if os.environ.get("LRGNN_BENCH_GENERATED") else ("dataset=nci109",)
DATASET += "block=paper", "search=gumbel", "search.epochs=10", "search.hidden=64"
_TIMED_STEPS = 3
_FINETUNE = (
    "command=finetune",
    "architecture=nci109",
    *DATASET,
    "train.hidden=128",
    "train.optimizer=adagrad",
    "train.lr=0.01312",
)
Figures = dict[str, float]


def plain_search(device: str) -> Figures:
    config = configure(*DATASET)
    graphs = load_dataset(config.dataset)
    fold, dataset = paper_splits(graphs)[-1].fold, to_pyg(graphs)
    options = {d.name: d.options for d in _learner(config).space.decisions}
    network = PlainNetwork(options, config.ops, graphs.schema.nodes.width, 64).to(device)
    alpha = {n: torch.zeros(len(o), device=device, requires_grad=True) for n, o in options.items()}
    optimizers = (
        torch.optim.Adam(network.parameters(), 0.005, weight_decay=0.005),
        torch.optim.Adam(alpha.values(), 0.008),
    )
    loaders = [
        cycle(DataLoader([dataset[i] for i in part], BATCH, shuffle=True))
        for part in (fold.train, fold.validation)
    ]

    def pair() -> None:
        for optimizer, loader in zip(optimizers, loaders, strict=True):
            batch = next(loader).to(device)
            weights = {n: functional.gumbel_softmax(logits, 0.5) for n, logits in alpha.items()}
            optimizer.zero_grad()
            functional.cross_entropy(network(batch, weights), batch.y).backward()
            optimizer.step()

    # Charged by the graph, since lrgnn's validation batches are evened out and so smaller.
    steps = math.ceil(len(fold.train) / BATCH)
    validation_batch = len(fold.validation) / math.ceil(len(fold.validation) / BATCH)
    pairs = (len(fold.train) + steps * validation_batch) / (2 * BATCH)
    parameters = sum(parameter.numel() for parameter in network.parameters())
    return {"seconds": pairs * _time(pair, device, 2), "parameters": parameters} | _peak(device)


def plain_finetune(device: str) -> Figures:
    graphs = load_dataset(configure(*_FINETUNE).dataset)
    fold, dataset = paper_splits(graphs)[-1].fold, to_pyg(graphs)
    space, architecture = load_architecture("nci109")
    options = {name: [option] for name, option in architecture.items()}
    weights = {name: [float(option != "off")] for name, option in architecture.items()}
    network = PlainNetwork(options, space.ops, graphs.schema.nodes.width, 128).to(device)
    optimizer = torch.optim.Adagrad(network.parameters(), 0.01312)
    loader = cycle(DataLoader([dataset[i] for i in fold.train], BATCH, shuffle=True))

    def step() -> None:
        batch = next(loader).to(device)
        optimizer.zero_grad()
        functional.cross_entropy(network(batch, weights), batch.y).backward()
        optimizer.step()

    return {"seconds": len(fold.train) / BATCH * _time(step, device)}


def search_steps(device: str, *overrides: str) -> Figures:
    """A few steps scaled to an epoch, for settings whose cost does not follow the temperature."""
    with _computing(device):
        module = _supernet(device, overrides)
        return {"seconds": _epoch_from_steps(module, 2)} | _peak(device)


def search_epochs(device: str, *overrides: str, copies: int = 1) -> Figures:
    """Whole epochs as a run has them, with Lightning and the validation pass."""
    with _computing(device):
        module, rows = _supernet(device, overrides, copies), []
        train(module, module.most_epochs, TrainerOptions(), Path(), rows.append)
    seconds = [row["seconds"] for row in rows]
    parameters = sum(parameter.numel() for parameter in module.network_parameters)
    figures = {"seconds": fmean(seconds), "first": seconds[0], "last": seconds[-1]}
    return figures | {"parameters": parameters} | _peak(device)


def finetune_steps(device: str, *overrides: str) -> Figures:
    config = configure(*_FINETUNE, *overrides)
    graphs = load_dataset(config.dataset)
    with _computing(device):
        network = _learner(config).build(graphs.schema)
        module = FinetuneModule(network, config.train, _context(graphs, device))
        return {"seconds": _epoch_from_steps(module, 1)}


def finetune_folds(device: str) -> Figures:
    """Wall time for each epoch when the ten folds run side by side, as they do in a run."""
    config = configure(*_FINETUNE, f"train.epochs={2 if device == 'cpu' else 10}")
    graphs = load_dataset(config.dataset)
    learner, workers = _learner(config), Executor(CORES, Compute(device))
    with tempfile.TemporaryDirectory() as folder:
        fits = [
            Fit(Path(folder, str(i)), learner, graphs, split.fold, i)
            for i, split in enumerate(paper_splits(graphs))
        ]
        # A run starts its workers once, in an earlier stage.
        workers.run([replace(fit, path=fit.path.with_suffix(".warm")) for fit in fits[:CORES]])
        workers.run([replace(fits[0], path=Path(folder, "warm"))])
        started = time.perf_counter()
        workers.run([replace(fits[0], path=Path(folder, "alone"))])
        alone = time.perf_counter() - started
        started = time.perf_counter()
        workers.run(fits)
        seconds = time.perf_counter() - started
    get_reusable_executor(reuse=True).shutdown()  # or this process waits for them to time out
    return {"seconds": seconds / (len(fits) * config.train.epochs), "ratio": seconds / alone}


def arithmetic(device: str, *overrides: str) -> Figures:
    """The matrix-product rate of search steps at the middle temperature, and of the machine."""
    with _computing(device):
        steps, middle = 2 if overrides else 1.0, "search.temperature=[0.25,0.25]"
        seconds = []

        def epoch() -> None:
            module, rows = _supernet(device, (middle, *overrides)), []
            options = TrainerOptions({"limit_train_batches": steps, "limit_val_batches": 0})
            train(module, 1, options, Path(), rows.append)
            seconds.append(rows[0]["seconds"])

        in_place = {torch.ops.aten.addmm_: lambda _, a, b, **__: 2 * math.prod(a) * b[1]}
        with FlopCounterMode(display=False, custom_mapping=in_place) as counter:
            epoch()
        epoch()
        square, tall = torch.randn(2048, 2048, device=device), torch.randn(3800, 64, device=device)
        return {
            "steps": counter.get_total_flops() / seconds[-1] / 1e9,
            "large": 2 * 2048**3 / _time(lambda: square @ square, device, 9) / 1e9,
            "layer": 2 * 3800 * 64**2 / _time(lambda: tall @ tall[:64], device, 999) / 1e9,
        }


def _supernet(device: str, overrides: Sequence[str], copies: int = 1) -> SupernetModule:
    config = configure(*DATASET, *overrides)
    graphs = load_dataset(config.dataset)
    graphs = _repeated(graphs, copies) if copies > 1 else graphs
    parts = _learner(config), config.search, _context(graphs, device)
    return make_module(config.search.spec["module"], SupernetModule, *parts)


def _learner(config: Config) -> Any:
    return make_learner(config.model, config.train).configured(config)


def _context(graphs: Graphs, device: str) -> FitContext:
    return FitContext(GraphStore(graphs, device), paper_splits(graphs)[-1].fold, 0, Path())


def _computing(device: str) -> Any:
    keep_freed_memory()
    return Compute(device, CORES).applied()


def _epoch_from_steps(module: FoldModule, group: int) -> float:
    """From the median of a few groups of steps, after an untimed one."""
    ends = []

    def note_the_time(*_: object) -> None:
        if module.device.type == "cuda":
            torch.cuda.synchronize()
        ends.append(time.perf_counter())

    steps = {"limit_train_batches": group * (_TIMED_STEPS + 1), "limit_val_batches": 0}
    clock = LambdaCallback(on_train_batch_end=note_the_time)
    train(module, 1, TrainerOptions(steps), Path(), extra_callbacks=[clock])
    return float(np.median(np.diff(ends[group - 1 :: group]))) * len(module.plan_epoch()) / group


def _repeated(graphs: Graphs, copies: int) -> Graphs:
    edges = np.stack([graphs.rows, graphs.columns])
    return Graphs.from_edges(
        graphs.name,
        np.tile(np.diff(graphs.node_starts), copies),
        np.hstack([edges + copy * graphs.nodes for copy in range(copies)]),
        Labels(graphs.task, np.tile(graphs.targets, copies)),
        graphs.node_features[np.tile(np.arange(graphs.nodes), copies)],
    )


def _time(work: Callable[[], object], device: str, repeats: int = _TIMED_STEPS) -> float:
    """The median, after one untimed call."""
    seconds = []
    for _ in range(repeats + 1):
        started = time.perf_counter()
        work()
        if device == "cuda":
            torch.cuda.synchronize()
        seconds.append(time.perf_counter() - started)
    return median(seconds[1:])


def _peak(device: str) -> Figures:
    if device == "cuda":
        return {"gigabytes": torch.cuda.max_memory_allocated() / 1e9}
    unit = 1 if sys.platform == "darwin" else 1024
    return {"gigabytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9}
