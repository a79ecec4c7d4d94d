"""Single measurements. Each gets a fresh process, so none inherits an allocator or a peak."""

import math
import resource
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from statistics import fmean, median

import numpy as np
import torch
from joblib import cpu_count
from joblib.externals.loky import get_reusable_executor
from torch.nn import functional
from torch.utils.flop_counter import FlopCounterMode
from torch_geometric.loader import DataLoader

from benchmarks.plain import PlainNetwork, to_pyg
from lrgnn.cli import configure
from lrgnn.data.datasets import load_dataset
from lrgnn.data.graphs import Graphs, Labels
from lrgnn.data.splits import paper_splits
from lrgnn.models.architectures import load_architecture
from lrgnn.models.catalogue import configured_model
from lrgnn.models.lrgnn import Lrgnn
from lrgnn.runtime import Compute
from lrgnn.search.differentiable import AlternatingModule
from lrgnn.training.fit import FinetuneModule, Fit
from lrgnn.training.trainer import train
from lrgnn.training.workers import Workers

CORES = cpu_count(only_physical_cores=True)
BATCH = 128
_TIMED_STEPS = 3
_FINETUNE = "dataset=nci109", "train.hidden=128", "train.optimizer=adagrad", "train.lr=0.01312"
Figures = dict[str, float]


def plain_search(device: str) -> Figures:
    config = configure("dataset=nci109")
    graphs = load_dataset(config.dataset)
    fold, dataset = paper_splits(graphs)[-1].fold, to_pyg(graphs)
    options = {d.name: d.options for d in configured_model(config).space.decisions}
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
    with Compute(device, CORES).applied():
        module = _supernet(device, overrides)
        module.on_train_epoch_start()
        plan = module.plan_epoch()
        steps = iter(plan)
        seconds = _time(lambda: [module.training_step(next(steps)) for _ in range(2)], device)
    return {"seconds": len(plan) / 2 * seconds} | _peak(device)


def search_epochs(device: str, *overrides: str, copies: int = 1) -> Figures:
    """Whole epochs as a run has them, with Lightning and the validation pass."""
    with Compute(device, CORES).applied():
        module = _supernet(device, overrides, copies)
        train(module, module.settings.epochs, device)
    seconds = [epoch.metrics["seconds"] for epoch in module.history]
    parameters = sum(parameter.numel() for parameter in module.network_parameters)
    figures = {"seconds": fmean(seconds), "first": seconds[0], "last": seconds[-1]}
    return figures | {"parameters": parameters} | _peak(device)


def finetune_steps(device: str, *overrides: str) -> Figures:
    config = configure(*_FINETUNE, *overrides)
    graphs = load_dataset(config.dataset)
    space, architecture = load_architecture("nci109")
    with Compute(device, CORES).applied():
        network = Lrgnn(space, config.model).network(graphs.schema, 128, 0.0, architecture)
        fold = paper_splits(graphs)[-1].fold
        module = FinetuneModule(network, config.train, graphs, fold, 0, device).to(device)
        optimizer, loader = module.configure_optimizers(), module.train_dataloader()
        batches = iter(loader)

        def step() -> None:
            optimizer.zero_grad()
            module.training_step(next(batches)).backward()
            optimizer.step()

        return {"seconds": len(loader) * _time(step, device)}


def finetune_folds(device: str) -> Figures:
    """Wall time for each epoch when the ten folds run side by side, as they do in a run."""
    config = configure(*_FINETUNE, "train.epochs=2")
    graphs = load_dataset(config.dataset)
    space, architecture = load_architecture("nci109")
    model, workers = Lrgnn(space, config.model), Workers(CORES, Compute(device))
    with tempfile.TemporaryDirectory() as folder:
        fits = [
            Fit(Path(folder, str(i)), model, architecture, config.train, graphs, split.fold, i)
            for i, split in enumerate(paper_splits(graphs))
        ]
        # A run starts its workers once, in an earlier stage.
        workers.run([replace(fit, path=fit.path.with_suffix(".warm")) for fit in fits[:CORES]])
        started = time.perf_counter()
        workers.run(fits)
        seconds = time.perf_counter() - started
    get_reusable_executor(reuse=True).shutdown()  # or this process waits for them to time out
    return {"seconds": seconds / (len(fits) * config.train.epochs)}


def arithmetic(device: str, *overrides: str) -> Figures:
    """The matrix-product rate of search steps at the middle temperature, and of the machine."""
    with Compute(device, CORES).applied():
        module = _supernet(device, ("search.temperature=[0.25,0.25]", *overrides))
        steps = module.plan_epoch()[: 2 if overrides else None]

        def epoch() -> None:
            module.on_train_epoch_start()
            for step in steps:
                module.training_step(step)

        in_place = {torch.ops.aten.addmm_: lambda _, a, b, **__: 2 * math.prod(a) * b[1]}
        with FlopCounterMode(display=False, custom_mapping=in_place) as counter:
            epoch()
        square, tall = torch.randn(2048, 2048, device=device), torch.randn(3800, 64, device=device)
        return {
            "steps": counter.get_total_flops() / _time(epoch, device, 1) / 1e9,
            "large": 2 * 2048**3 / _time(lambda: square @ square, device, 9) / 1e9,
            "layer": 2 * 3800 * 64**2 / _time(lambda: tall @ tall[:64], device, 999) / 1e9,
        }


def _supernet(device: str, overrides: Sequence[str], copies: int = 1) -> AlternatingModule:
    config = configure("dataset=nci109", *overrides)
    graphs = load_dataset(config.dataset)
    graphs = _repeated(graphs, copies) if copies > 1 else graphs
    fold = paper_splits(graphs)[-1].fold
    return AlternatingModule(configured_model(config), config.search, graphs, fold, 0, device)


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
