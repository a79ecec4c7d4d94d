"""The scores by which the default recipe and the control were chosen.

python -m benchmarks.choices DATASETS FOLDS 'OPTIONS' 'OPTIONS' ...
Each set of options trains on the first FOLDS splits of each dataset. An eighth of each training
set is held out, and neither trains nor chooses an epoch. No split's test set is scored.
"""

import sys
from hashlib import sha256
from itertools import chain
from pathlib import Path
from statistics import fmean

import numpy as np
from joblib import cpu_count

from lrgnn.config.compose import configure
from lrgnn.data.splits import Fold, cut
from lrgnn.run.prepare import prepare
from lrgnn.run.prepared import Invocation, Run
from lrgnn.train.store import Fit

_PARTS = 8


def held_out_fit(run: Run, number: int, folder: Path) -> Fit:
    given = run.splits[number % len(run.splits)].fold
    held_out = cut(run.graphs, given.train, _PARTS)[number % _PARTS]
    fold = Fold(np.setdiff1d(given.train, held_out), given.validation)
    graphs = run.graphs.fitted_on(fold.train)
    return Fit(folder / f"{number}.json", run.learner, graphs, fold, number, held_out)


def main(datasets: str, folds: str, *choices: str) -> None:
    print("| Dataset | Options | Validation | Held out | Seconds for a fit |")
    for dataset in datasets.split(","):
        fits: dict[str, list[Fit]] = {}
        for options in choices:
            words = f"dataset={dataset} command=finetune {options}"
            run = prepare(configure(*words.split()), Invocation(cores=cpu_count()))
            folder = Path("outputs/choices", sha256(words.encode()).hexdigest()[:16])
            fits[options] = [held_out_fit(run, number, folder) for number in range(int(folds))]
        finished = iter(run.executor.run(list(chain(*fits.values()))))
        for options, own in fits.items():
            results = [next(finished) for _ in own]
            validation = fmean(each.validation for each in results)
            held_out = fmean(each.test for each in results)
            seconds = fmean(each.seconds for each in results)
            row = dataset, options, f"{validation:.4f}", f"{held_out:.4f}", f"{seconds:.0f}"
            print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
