"""The kernel baseline on every fold, in the place of the fits of a network."""

import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import torch
from sklearn.svm import SVC
from torch import Tensor

from lrgnn.data.batching import GraphStore
from lrgnn.data.graphs import Graphs, Indices
from lrgnn.data.splits import Split
from lrgnn.files import read_json, write_json
from lrgnn.models.baselines.kernel import KernelMachine, assignment_kernels
from lrgnn.models.saved import save_tensors
from lrgnn.runtime import Compute
from lrgnn.training.fit import FitResult

_PENALTIES = 0.3, 1, 3, 10


@dataclass(frozen=True, eq=False)
class KernelFits:
    """One job, since the folds share the matrices. Each picks on its own validation set."""

    path: Path
    iterations: int  # the odd numbers up to this are tried
    graphs: Graphs
    splits: Sequence[Split]
    weights: Path  # for the first split's machine

    def finished(self) -> list[FitResult] | None:
        if not self.path.exists():
            return None
        return [FitResult(**fold) for fold in read_json(self.path)["folds"]]

    def work_done(self) -> float:
        return 0.0

    def run(self, compute: Compute) -> None:
        started = time.perf_counter()
        batch = GraphStore(self.graphs, "cpu").batch(np.arange(len(self.graphs)))
        tried: list[list[tuple[float, float, int, Tensor, Tensor]]] = [[] for _ in self.splits]
        for iteration, kernel in enumerate(assignment_kernels(batch, self.iterations)):
            if iteration % 2 == 0:
                continue
            for split, machines in zip(self.splits, tried, strict=True):
                among = kernel[np.ix_(split.fold.train, split.fold.train)]
                for penalty in _PENALTIES:
                    duals, biases = self._train(among, split.fold.train, penalty)
                    validation, test = (
                        self.graphs.task.score(
                            torch.from_numpy(kernel[part]).double() @ duals + biases,
                            batch.targets[part],
                        )
                        for part in (split.fold.validation, split.test)
                    )
                    machines.append((validation, test, iteration, duals, biases))
        best = [max(machines, key=lambda machine: machine[0]) for machines in tried]
        save_tensors(self.weights, KernelMachine().take(batch, *best[0][2:]).state_dict())
        seconds = (time.perf_counter() - started) / len(self.splits)
        folds = [asdict(FitResult([], machine[0], machine[1], 0, seconds)) for machine in best]
        write_json(self.path, {"folds": folds})

    def _train(self, kernel: np.ndarray, train: Indices, penalty: float) -> tuple[Tensor, Tensor]:
        """An SVM for each class against the rest. Of two classes, the first keeps a margin of 0."""
        classes, targets = self.graphs.task.outputs, self.graphs.targets[train]
        duals, biases = np.zeros((len(self.graphs), classes)), np.zeros(classes)
        for label in range(1 if classes == 2 else 0, classes):
            biases[label] = -1  # for a class that the training set lacks
            if label in targets:
                machine = SVC(C=penalty, kernel="precomputed").fit(kernel, targets == label)
                duals[train[machine.support_], label] = machine.dual_coef_[0]
                biases[label] = machine.intercept_[0]
        return torch.from_numpy(duals), torch.from_numpy(biases)
