"""The trial store: every fit of a run, kept with its settings, its predictions and its weights.

A run's folder fixes its data, and a fit's name its settings, fold and seed. So a fit runs once
however often the run restarts, and searches, tuning and ensembles all read the same files.
"""

import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from lrgnn.core.files import (
    append_line,
    file_digest,
    read_json,
    read_lines,
    write_atomically,
    write_json,
)
from lrgnn.core.runtime import Compute, seed_torch
from lrgnn.core.tensors import load_tensors, save_tensors
from lrgnn.data.batching import GraphStore
from lrgnn.data.graphs import Graphs, Indices, Schema
from lrgnn.data.splits import Fold
from lrgnn.nn.ensemble import mean_logits
from lrgnn.train.learner import FitContext, Learner, Row

# How the stored curves spell what Lightning logs.
STORED_NAMES = {"train/loss": "train_loss", "val/loss": "validation_loss"}
STORED_NAMES |= {"val/score": "validation_score"}
_KEPT_BYTES = 4 * 2**20


@dataclass(frozen=True)
class FitResult:
    """Its scores are those of the weights that were kept."""

    curve: list[Row]
    validation: float | None  # None if the loss stopped being finite
    test: float | None
    parameters: int
    seconds: float
    distance: float | None = None  # between the nodes of the test set, if asked for
    members: Sequence[float] = ()  # of an ensemble: the test score of each
    member_diverged: bool = False
    seed: int | None = None
    influence: Sequence[float] = ()  # on a node's state, by the distance in hops
    weights_sha256: str | None = None
    training: dict[str, Any] = field(default_factory=dict)
    stopped_after: float | None = None  # epochs, if fewer than planned


@dataclass(frozen=True, eq=False)
class Fit:
    """A job: one learner on one fold."""

    path: Path
    learner: Learner
    graphs: Graphs
    fold: Fold
    seed: int
    test: Indices | None = None

    @property
    def in_workers(self) -> bool:
        return self.learner.in_workers

    @property
    def uses_device(self) -> bool:
        return self.learner.epochs > 0  # Only networks gain from a GPU.

    @property
    def weights(self) -> Path:
        return self.path.with_suffix(".safetensors")

    @property
    def files(self) -> tuple[Path, Path]:
        return self.path, self.path.with_suffix(".progress")

    def logits(self) -> dict[str, Tensor]:
        """For "validation" and any "test". A fit of format 1 has them only in an ensemble."""
        return load_tensors(self._logits) if self._logits.exists() else {}

    def featurized(self) -> Graphs:
        return self.graphs.featurized(self.learner.featurizers(), self.fold.train)

    def sized_learner(self, schema: Schema) -> Learner:
        network = self.learner.network_learner
        return network.sized(schema) if network else self.learner

    def finished(self) -> FitResult | None:
        return FitResult(**read_json(self.path)) if self.path.exists() else None

    def progress(self, known: int) -> tuple[float, list[Row]]:
        result = self.finished()
        rows = result.curve[known:] if result else read_lines(self.files[1], known)
        return self.learner.epochs if result else known + len(rows), list(map(as_logged, rows))

    def run(self, compute: Compute) -> None:
        started, progress = time.perf_counter(), self.files[1]
        seed_torch(self.seed, compute.device)
        (pace := compute.pace())(0)
        store = GraphStore(self.featurized(), device := compute.device)
        learner = self.sized_learner(store.graphs.schema)
        write_atomically(progress, "")
        folder, report = self.path.with_suffix(""), partial(append_line, progress)
        trained = learner.fit(FitContext(store, self.fold, self.seed, folder, report, pace))
        network, logits, measured = trained.network.to(device), {}, {}
        if trained.logits is not None:
            logits["validation"] = trained.logits
            if self.test is not None:
                logits["test"] = learner.logits(network, store, self.test)
                if learner.network_learner:
                    measured = learner.network_learner.measure(network, store, self.test)
            save_tensors(self.weights, network.state_dict())
            save_tensors(self._logits, logits)
        scores = self.scores(logits)
        result = FitResult(
            curve=trained.curve,
            validation=None if trained.diverged else scores.get("validation"),
            test=scores.get("test"),
            parameters=sum(parameter.numel() for parameter in network.parameters()),
            seconds=time.perf_counter() - started,
            distance=measured.get("distance"),
            influence=measured.get("influence", ()),
            seed=self.seed,
            weights_sha256=file_digest(self.weights) if logits else None,
            training=learner.training.model_dump(mode="json"),
            stopped_after=trained.stopped_after,
        )
        write_json(self.path, asdict(result))
        progress.unlink()

    def scores(self, logits: dict[str, Tensor]) -> dict[str, float]:
        task = self.graphs.schema.task
        parts = {"validation": self.fold.validation, "test": self.test}
        return {
            name: task.score(each.cpu(), torch.from_numpy(self.graphs.targets[parts[name]]))
            for name, each in logits.items()
        }

    @property
    def _logits(self) -> Path:
        return self.path.with_suffix(".logits.safetensors")


def as_logged(row: Row) -> Row:
    """With Lightning's spellings in the place of the stored ones."""
    spelled = {stored: name for name, stored in STORED_NAMES.items()}
    return {spelled.get(name, name): value for name, value in row.items()}


def ensemble_logits(members: Sequence[Fit]) -> dict[str, Tensor]:
    saved = [fit.logits() for fit in members]
    return {part: mean_logits(each[part] for each in saved) for part in saved[0]}


def ensemble_result(members: Sequence[Fit]) -> FitResult:
    """The scores of the finished members' mean logits, with the first member's curve."""
    results = [result for fit in members if (result := fit.finished())]
    if len(members) == 1:
        return results[0]
    scores = members[0].scores(ensemble_logits(members))
    return replace(
        results[0],
        validation=scores["validation"],
        test=scores["test"],
        parameters=sum(result.parameters for result in results),
        member_diverged=any(result.validation is None for result in results),
        members=[result.test or 0.0 for result in results],
        stopped_after=min(filter(None, (result.stopped_after for result in results)), default=None),
    )


def shed_large_weights(state: Path) -> None:
    """Once a run has its model/. With WL features or word vectors these come to gigabytes."""
    for logits in state.rglob("*.logits.safetensors"):  # Only a fit has them, and no callback.
        path = logits.with_suffix("").with_suffix(".safetensors")
        if path.exists() and path.stat().st_size > _KEPT_BYTES:
            path.unlink()
