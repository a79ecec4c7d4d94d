"""Strategies that train a supernet for each search seed, side by side."""

import io
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, ClassVar

import pytorch_lightning as pl
import torch
from pytorch_lightning.callbacks import LambdaCallback

from lrgnn.config.settings import SearchConfig
from lrgnn.core.files import check_format, read_json, write_atomically, write_json
from lrgnn.core.runtime import Compute, derive_seed
from lrgnn.core.space import Architecture
from lrgnn.core.specs import Spec
from lrgnn.core.words import counted
from lrgnn.data.batching import GraphStore
from lrgnn.search.history import Epoch, history_rows
from lrgnn.search.problem import SearchProblem
from lrgnn.search.strategy import Strategy
from lrgnn.search.weight_sharing import SupernetModule
from lrgnn.train.executor import Executor
from lrgnn.train.learner import FitContext, Row
from lrgnn.train.trainer import TrainerOptions, make_module, train


@dataclass(frozen=True)
class SupernetStrategy(Strategy):
    module: Spec
    base: ClassVar[type[SupernetModule]]  # of `module`

    def steps(self, problem: SearchProblem) -> list[float]:
        """The cost of each entry of one seed's history, in epochs of a derived network."""
        raise NotImplementedError

    def finish(self, job: "SupernetJob", module: SupernetModule, history: list[Epoch]) -> None:
        """What a seed does with its trained supernet, in its worker."""

    def make_module(self, problem: SearchProblem, context: FitContext) -> SupernetModule:
        return make_module(self.module, self.base, problem.learner, problem.settings, context)

    def effort(self, settings: SearchConfig) -> str:
        return f"{settings.seeds} x {counted(settings.epochs, 'epoch')}"

    def work(self, problem: SearchProblem) -> float:
        return problem.settings.seeds * (sum(self.steps(problem)) + problem.candidate_work)

    def dry_run(
        self, problem: SearchProblem, context: FitContext
    ) -> tuple[TrainerOptions, set[str]]:
        return problem.trainer.dry_run(self.make_module(problem, context), context.folder)

    def supernet_parameters(self, problem: SearchProblem) -> int | None:
        settings, schema = problem.settings, problem.supernet_graphs.schema
        # Outside ops are sized by a trial, which the meta device cannot run.
        with torch.device("cpu" if problem.space.has_own_ops else "meta"):
            supernet = problem.learner.supernet(schema, settings.hidden, settings.dropout)
        return sum(parameter.numel() for parameter in supernet.parameters())

    def train_seeds(self, problem: SearchProblem) -> list["SupernetJob"]:
        executor, seeds = problem.executor, problem.settings.seeds
        # A worker has no use for the executor, which holds every other job.
        portable = replace(problem, executor=Executor(1, executor.compute))
        jobs = [SupernetJob(self, portable, index) for index in range(seeds)]
        # The number of threads changes rounding, so a resumed search keeps the one it began with.
        if not (record := problem.folder / "threads.json").exists():
            write_json(record, {"threads": max(1, executor.cores // seeds)})
        executor.run(jobs, threads=read_json(record)["threads"])
        return jobs


@dataclass(frozen=True)
class SupernetJob:
    """One seed's search. It saves after each epoch, and resumes from what it saved."""

    strategy: SupernetStrategy
    problem: SearchProblem
    index: int
    in_workers = uses_device = True

    @property
    def path(self) -> Path:
        return self.problem.folder / f"seed{self.index}.json"

    @property
    def files(self) -> Sequence[Path]:
        return [self.path]

    @property
    def number(self) -> int:
        """Among all the run's searches."""
        return self.problem.selection * self.problem.settings.seeds + self.index

    @property
    def series(self) -> str:
        return f"search_seed{self.number}"

    @property
    def diverged(self) -> bool:
        saved = read_json(self.path)
        return saved.get("diverged", len(saved["history"]) < self.problem.settings.epochs)

    def history(self) -> list[Epoch]:
        saved = read_json(self.path)["history"] if self.path.exists() else []
        return [Epoch(**epoch) for epoch in saved]

    def finished(self) -> list[Epoch] | None:
        return self.history() if self.path.exists() and read_json(self.path)["finished"] else None

    def progress(self) -> tuple[float, list[Row]]:
        history = self.history()
        rows = history_rows(self.problem.space, self.number, history)
        return sum(self.strategy.steps(self.problem)[: len(history)]), rows

    def run(self, compute: Compute) -> None:
        problem, checkpoint = self.problem, self.path.with_suffix(".pt")
        seed = derive_seed(problem.seed, "supernet", self.number)
        context = FitContext(
            GraphStore(problem.supernet_graphs, compute.device),
            problem.folds[self.index % len(problem.folds)],
            seed,
            self.path.with_suffix(""),
            pace=compute.pace(),
        )
        module, saved = self.strategy.make_module(problem, context), {}
        if checkpoint.exists():
            saved = check_format(torch.load(checkpoint, "cpu", weights_only=True), checkpoint)
            module.load_state_dict(saved["module"])
        history = [Epoch(**epoch) for epoch in saved.get("history", [])]

        def after_epoch(row: Row) -> None:
            history.append(Epoch(module.architecture_weights(), row))
            _save(checkpoint, module, history)
            self.save_history(history, finished=False)

        if len(history) < problem.settings.epochs and not saved.get("stopped"):
            restore = LambdaCallback(on_train_start=lambda trainer, _: _restore(trainer, saved))
            how = problem.trainer, context.folder, after_epoch, [restore] if saved else []
            train(module, problem.settings.epochs, *how, first_epoch=len(history))
        if not module.diverged:
            self.strategy.finish(self, module, history)
        self.save_history(history, finished=True, diverged=module.diverged)
        checkpoint.unlink(missing_ok=True)

    def save_derived(self, architecture: Architecture, **more: Any) -> None:
        """For a strategy whose architecture is not simply the heaviest options."""
        write_json(
            self.path.with_suffix(".derived.json"), {"decisions": dict(architecture), **more}
        )

    def derived(self) -> dict[str, Any]:
        return read_json(self.path.with_suffix(".derived.json"))

    def save_history(self, history: Sequence[Epoch], **state: bool) -> None:
        write_json(self.path, {**state, "history": [asdict(epoch) for epoch in history]})


def _save(path: Path, module: SupernetModule, history: Sequence[Epoch]) -> None:
    """Lightning's own checkpoints are atomic only if the temp folder is on the same disk."""
    trainer: Any = module.trainer
    state = {
        "format": 1,
        "module": module.state_dict(),
        "optimizers": [optimizer.state_dict() for optimizer in trainer.optimizers],
        "callbacks": {each.state_key: each.state_dict() for each in trainer.callbacks},
        "precision": trainer.precision_plugin.state_dict(),
        "stopped": trainer.should_stop,
        "history": [asdict(epoch) for epoch in history],
    }
    torch.save(state, content := io.BytesIO())
    write_atomically(path, content.getbuffer())


def _restore(trainer: pl.Trainer, saved: dict[str, Any]) -> None:
    trainer.lightning_module.load_state_dict(saved["module"])  # now at the Trainer's precision
    for optimizer, state in zip(trainer.optimizers, saved["optimizers"], strict=True):
        optimizer.load_state_dict(state)
    if state := saved.get("precision"):
        trainer.precision_plugin.load_state_dict(state)
    for callback in trainer.callbacks:  # type: ignore[attr-defined]
        if state := saved.get("callbacks", {}).get(callback.state_key):
            callback.load_state_dict(state)
