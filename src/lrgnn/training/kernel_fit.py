"""The kernel baseline on every fold, in the place of the fits of a network."""

import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from sklearn.svm import SVC

from lrgnn.data.graphs import Graphs
from lrgnn.data.splits import Split
from lrgnn.files import read_json, write_json
from lrgnn.models.baselines.kernel import assignment_kernels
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

    def finished(self) -> list[FitResult] | None:
        if not self.path.exists():
            return None
        return [FitResult(**fold) for fold in read_json(self.path)["folds"]]

    def work_done(self) -> float:
        return 0.0

    def run(self, compute: Compute) -> None:
        started, targets = time.perf_counter(), self.graphs.targets
        tried: list[list[tuple[float, float]]] = [[] for _ in self.splits]
        for iteration, kernel in enumerate(assignment_kernels(self.graphs, self.iterations)):
            if iteration % 2 == 0:
                continue
            for split, scores in zip(self.splits, tried, strict=True):
                parts = split.fold.train, split.fold.validation, split.test
                train, validation, test = ((kernel[np.ix_(p, parts[0])], targets[p]) for p in parts)
                for penalty in _PENALTIES:
                    machine = SVC(C=penalty, kernel="precomputed").fit(*train)
                    scores.append((machine.score(*validation), machine.score(*test)))
        seconds = (time.perf_counter() - started) / len(self.splits)
        best = [max(scores, key=lambda pair: pair[0]) for scores in tried]
        folds = [asdict(FitResult([], validation, test, 0, seconds)) for validation, test in best]
        write_json(self.path, {"folds": folds})
