"""A supernet for each search seed, trained side by side; then validation picks a candidate."""

import io
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import torch

from lrgnn.errors import UserError
from lrgnn.files import FORMAT, check_format, read_json, write_atomically, write_json
from lrgnn.runtime import Compute, derive_seed
from lrgnn.search.history import Candidate, Epoch
from lrgnn.search.problem import SearchProblem
from lrgnn.search.supernet import SupernetModule
from lrgnn.space import Architecture
from lrgnn.training.trainer import train
from lrgnn.training.workers import Workers


@dataclass(frozen=True)
class SupernetJob:
    """One seed's search. It saves after each epoch, and carries on from what it saved."""

    problem: SearchProblem
    index: int
    module: type[SupernetModule]

    @property
    def path(self) -> Path:
        return self.problem.folder / f"seed{self.index}.json"

    @property
    def number(self) -> int:
        """Among all the run's searches."""
        return self.problem.selection * self.problem.settings.seeds + self.index

    @property
    def _checkpoint(self) -> Path:
        return self.path.with_suffix(".pt")

    def history(self) -> list[Epoch]:
        saved = read_json(self.path)["history"] if self.path.exists() else []
        return [Epoch(**epoch) for epoch in saved]

    def finished(self) -> list[Epoch] | None:
        return self.history() if self.path.exists() and read_json(self.path)["finished"] else None

    def work_done(self) -> float:
        return sum(self.problem.supernet_work()[: len(self.history())])

    def run(self, compute: Compute) -> None:
        self._finish(self._trained(compute))

    def _trained(self, compute: Compute) -> SupernetModule:
        problem = self.problem
        seed = derive_seed(problem.seed, "supernet", self.number)
        module = self.module(
            problem.model,
            problem.settings,
            problem.graphs,
            problem.fold,
            seed,
            compute.device,
            after_epoch=self._save,
        )
        if self._checkpoint.exists():
            self._restore(module)
        if remaining := problem.settings.epochs - len(module.history):
            train(module, remaining, compute.device)
        return module

    def _finish(self, module: SupernetModule) -> None:
        self._save_history(module, finished=True)
        self._checkpoint.unlink(missing_ok=True)

    def _save(self, module: SupernetModule) -> None:
        """Lightning's own checkpoints are atomic only if the temp folder is on the same disk."""
        state = {
            "format": FORMAT,
            "module": module.state_dict(),
            "optimizers": [optimizer.state_dict() for optimizer in module.adams],
            "history": [asdict(epoch) for epoch in module.history],
        }
        torch.save(state, content := io.BytesIO())
        write_atomically(self._checkpoint, content.getbuffer())
        self._save_history(module, finished=False)

    def _save_history(self, module: SupernetModule, finished: bool) -> None:
        history = [asdict(epoch) for epoch in module.history]
        write_json(self.path, {"finished": finished, "history": history})

    def _restore(self, module: SupernetModule) -> None:
        saved = torch.load(self._checkpoint, map_location="cpu", weights_only=True)
        state = check_format(saved, self._checkpoint)
        module.load_state_dict(state["module"])
        for optimizer, optimizer_state in zip(module.adams, state["optimizers"], strict=True):
            optimizer.load_state_dict(optimizer_state)
        module.history = [Epoch(**epoch) for epoch in state["history"]]


def run_seeds(jobs: Sequence[SupernetJob], workers: Workers) -> list[list[Epoch]]:
    # The number of threads changes rounding, so a resumed search keeps the one it began with.
    record = jobs[0].problem.folder / "threads.json"
    if not record.exists():
        write_json(record, {"threads": max(1, workers.cores // len(jobs))})
    return workers.run(jobs, threads=read_json(record)["threads"])


def pick(
    problem: SearchProblem, found: Sequence[tuple[int, Architecture]], workers: Workers
) -> list[Candidate]:
    """Train what each seed found from scratch. A seed that diverged found nothing."""
    fits = [problem.candidate_fit(number, each) for number, (_, each) in enumerate(found)]
    candidates = [
        Candidate(architecture, result.validation, seed)
        for (seed, architecture), result in zip(found, workers.run(fits), strict=True)
        if result.validation is not None
    ]
    if not candidates:
        raise UserError("Every search seed diverged. Lower search.lr or train.lr.")
    return problem.best_first(candidates)
