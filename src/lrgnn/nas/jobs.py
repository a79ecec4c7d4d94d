"""Strategies that train a supernet for each search seed, side by side."""

import io
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, ClassVar

import pytorch_lightning as pl
import torch
from pytorch_lightning.callbacks import LambdaCallback

from lrgnn.core.files import (
    FORMAT,
    append_line,
    check_format,
    read_json,
    read_lines,
    write_atomically,
    write_json,
)
from lrgnn.core.runtime import Compute, derive_seed
from lrgnn.core.space import Architecture
from lrgnn.core.specs import Spec
from lrgnn.data.batching import GraphStore
from lrgnn.nas.history import Epoch
from lrgnn.nas.problem import SearchProblem
from lrgnn.nas.strategy import Strategy
from lrgnn.nas.trained import save_supernet
from lrgnn.nas.weight_sharing import SupernetModule, make_supernet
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
            supernet = make_supernet(problem.learner, schema, settings)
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
        return self.path, self.path.with_suffix(".progress")

    @property
    def number(self) -> int:
        """Among all the run's searches."""
        return self.problem.selection * self.problem.settings.seeds + self.index

    @property
    def diverged(self) -> bool:
        saved = read_json(self.path)
        return saved.get("diverged", len(saved["history"]) < self.problem.settings.epochs)

    def history(self, known: int = 0) -> list[Epoch]:
        """Without the first `known` entries."""
        saved = read_json(self.path) if self.path.exists() else {}
        rows = (
            saved["history"][known:] if saved.get("finished") else read_lines(self.files[1], known)
        )
        return [Epoch(**row) for row in rows]

    def record(self, epoch: Epoch) -> None:
        append_line(self.files[1], asdict(epoch))

    def finished(self) -> list[Epoch] | None:
        return self.history() if self.path.exists() and read_json(self.path)["finished"] else None

    def progress(self, known: int) -> tuple[float, list[Epoch]]:
        new = self.history(known)
        return sum(self.strategy.steps(self.problem)[: known + len(new)]), new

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
        # Before format 4, the checkpoint held the history itself.
        rows = saved.get("history") or read_lines(self.files[1])[: saved.get("epochs", 0)]
        if len(rows) < saved.get("epochs", 0):  # The machine failed before they reached the disk.
            saved, rows = {}, []
        if saved:
            module.load_state_dict(saved["module"])
        write_atomically(self.files[1], "".join(f"{json.dumps(row)}\n" for row in rows))
        history = [Epoch(**row) for row in rows]
        module.resume([epoch.metrics for epoch in history])

        def after_epoch(row: Row) -> None:
            history.append(Epoch(module.architecture_weights(), row))
            self.record(history[-1])
            _save(checkpoint, module, len(history))

        if len(history) < module.most_epochs and not saved.get("stopped"):
            restore = LambdaCallback(on_train_start=lambda trainer, _: _restore(trainer, saved))
            how = problem.trainer, context.folder, after_epoch, [restore] if saved else []
            train(module, module.most_epochs, *how, first_epoch=len(history))
        if not module.diverged:
            self.strategy.finish(self, module, history)
        if not module.diverged and problem.selection == 0:  # It serves the saved model.
            supernet, path = module.trained(), self.path.with_suffix(".supernet.safetensors")
            supernet.weights = Epoch(**read_lines(self.files[1])[-1]).weights or supernet.weights
            save_supernet(path, supernet, problem.learner, context.store.graphs.schema)
        state = {"finished": True, "diverged": module.diverged}
        write_json(self.path, state | {"history": read_lines(self.files[1])})
        for path in checkpoint, self.files[1]:
            path.unlink(missing_ok=True)

    def save_derived(self, architecture: Architecture, **more: Any) -> None:
        content = {"decisions": dict(architecture), **more}
        write_json(self.path.with_suffix(".derived.json"), content)

    def derived(self) -> dict[str, Any]:
        """A Gumbel search that ended before format 4 saved none, and took the heaviest options."""
        if (path := self.path.with_suffix(".derived.json")).exists():
            return read_json(path)
        return {"decisions": self.problem.space.derive(self.history()[-1].weights)}


def _save(path: Path, module: SupernetModule, epochs: int) -> None:
    """Lightning's own checkpoints are atomic only if the temp folder is on the same disk."""
    trainer: Any = module.trainer
    state = {
        "format": FORMAT,
        "module": module.state_dict(),
        "optimizers": [optimizer.state_dict() for optimizer in trainer.optimizers],
        "callbacks": {each.state_key: each.state_dict() for each in trainer.callbacks},
        "precision": trainer.precision_plugin.state_dict(),
        "stopped": trainer.should_stop,
        "epochs": epochs,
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
