"""Gumbel-softmax and softmax search: a supernet for each seed, then validation picks."""

import io
from dataclasses import asdict, dataclass
from pathlib import Path

import torch

from lrgnn.errors import UserError
from lrgnn.files import FORMAT, check_format, read_json, write_atomically, write_json
from lrgnn.runtime import Compute, derive_seed
from lrgnn.search.history import Candidate, Epoch, SearchResult
from lrgnn.search.problem import SearchProblem
from lrgnn.search.supernet import SupernetModule
from lrgnn.training.trainer import train
from lrgnn.training.workers import Workers

SUPERNET_EPOCH_COST = 3  # roughly, in epochs of a derived network


def search_differentiably(problem: SearchProblem, workers: Workers) -> SearchResult:
    jobs = [SupernetJob(problem, index) for index in range(problem.settings.seeds)]
    # The number of threads changes rounding, so a resumed search keeps the one it began with.
    record = problem.folder / "threads.json"
    if not record.exists():
        write_json(record, {"threads": max(1, workers.cores // len(jobs))})
    histories = workers.run(jobs, threads=read_json(record)["threads"])
    # A seed that diverged has a short history, and drops out alone.
    fits = {
        index: problem.candidate_fit(index, problem.model.space.derive(history[-1].weights))
        for index, history in enumerate(histories)
        if len(history) == problem.settings.epochs
    }
    results = workers.run(list(fits.values()))
    candidates = [
        Candidate(fit.architecture, result.validation, index)
        for (index, fit), result in zip(fits.items(), results, strict=True)
        if result.validation is not None
    ]
    if not candidates:
        raise UserError("Every search seed diverged. Lower search.lr or train.lr.")
    return SearchResult(problem.best_first(candidates), histories)


@dataclass(frozen=True)
class SupernetJob:
    """One seed's search. It saves after each epoch, and carries on from what it saved."""

    problem: SearchProblem
    index: int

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
        return SUPERNET_EPOCH_COST * len(self.history())

    def run(self, compute: Compute) -> None:
        problem = self.problem
        seed = derive_seed(problem.seed, "supernet", self.number)
        module = SupernetModule(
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
        write_atomically(self._checkpoint, content.getvalue())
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
