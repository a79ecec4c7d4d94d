"""The validation scores by which the default recipe and the control were chosen.

python -m benchmarks.choices DATASETS FOLDS 'OPTIONS' 'OPTIONS' ...
Each set of options trains on the first FOLDS splits of each dataset. No test fold is scored.
"""

import sys
from hashlib import sha256
from itertools import chain
from pathlib import Path
from statistics import fmean

from joblib import cpu_count

from lrgnn.config.compose import configure
from lrgnn.run.prepare import prepare
from lrgnn.run.prepared import Invocation
from lrgnn.train.store import Fit


def main(datasets: str, folds: str, *choices: str) -> None:
    print("| Dataset | Options | Best epoch | Last three epochs | Seconds for a fit |")
    for dataset in datasets.split(","):
        fits: dict[str, list[Fit]] = {}
        for options in choices:
            words = f"dataset={dataset} command=finetune {options}"
            run = prepare(configure(*words.split()), Invocation(cores=cpu_count()))
            folder = Path("outputs/choices", sha256(words.encode()).hexdigest()[:16])
            fits[options] = [
                Fit(
                    folder / f"{n}.json", run.learner, run.graphs.fitted_on(s.fold.train), s.fold, n
                )
                for n, s in list(run.splits.items())[: int(folds)]
            ]
        finished = iter(run.executor.run(list(chain(*fits.values()))))
        for options, own in fits.items():
            results = [next(finished) for _ in own]
            best = fmean(each.validation for each in results)
            last = fmean(row["validation_score"] for each in results for row in each.curve[-3:])
            seconds = fmean(each.seconds for each in results)
            print(
                f"| {dataset} | {options} | {best:.4f} | {last:.4f} | {seconds:.0f} |", flush=True
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
