"""Train whole recipes on many datasets, and choose the portfolio of search=halving from them.

python -m benchmarks.recipes train   resumes, and adds to benchmarks/recipes.csv
python -m benchmarks.recipes choose  prints the portfolio, and judges it by leaving a dataset out

The molecule tables are read from suite/ in LRGNN_DATA, with the columns smiles, y and split.
"""

import os
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from random import Random

import numpy as np
import pandas as pd
from scipy import stats

from lrgnn.config.compose import configure
from lrgnn.core.metrics import sign
from lrgnn.core.runtime import Compute
from lrgnn.data.splits import Fold, cut
from lrgnn.run.prepare import prepare
from lrgnn.run.prepared import Invocation
from lrgnn.searches.halving import Recipe
from lrgnn.train.store import Fit

TABLE = Path(__file__).with_suffix(".csv")
COUNT, EPOCHS, PORTFOLIO, TRAINING_NODES = 24, 15, 8, 12_000
SUITE = Path(os.environ.get("LRGNN_DATA", "."), "suite")
TABLES = "dataset=smiles", "dataset.split=split"
DATASETS = {
    **{f"paths{hops}": ["dataset=paths", f"dataset.hops={hops}"] for hops in (4, 8)},
    **{name: [f"dataset={name}"] for name in ("enzymes", "proteins", "imdb_binary", "nci1")},
    **{n: [*TABLES, f"dataset.path='{SUITE}/{n}.csv'"] for n in ("esol", "lipo", "bace", "bbbp")},
}
LEVELS = {
    "depth": (2, 4, 4, "all"),
    "connections": ("chain", "chain", "jumping", "dense"),
    "aggregator": ("gcn", "gine", "gine", "maxpool"),
    "readout": ("gsum", "gmean", "gmax", "mema"),
    "head_layers": (1, 2, 3),
    "encodings": (False, True),
    "hidden": (32, 64, 64, 128),
    "dropout": (0.0, 0.0, 0.1, 0.3),
    "optimizer": ("adamw", "muon"),
}


def recipes() -> dict[str, Recipe]:
    """A balanced random design: each level comes as often as it is listed."""
    random = Random(0)
    columns = {k: random.sample(v * (COUNT // len(v)), COUNT) for k, v in LEVELS.items()}
    return {f"r{n:02}": Recipe(**{k: v[n] for k, v in columns.items()}) for n in range(COUNT)}


def train() -> None:
    """Half of a dataset trains, up to a number of nodes. A quarter validates, and one judges.

    The test rows of its holdout split are left out, so that they can judge the portfolio later.
    """
    rows = pd.read_csv(TABLE).to_dict("records") if TABLE.exists() else []
    for dataset, options in DATASETS.items():
        done = {row["recipe"] for row in rows if row["dataset"] == dataset}
        if len(done) == COUNT:
            continue
        run = prepare(
            configure(*options, "block=modern", "ops=10", "protocol=holdout"), Invocation()
        )
        rest = np.union1d(run.selections[0].search.train, run.selections[0].search.validation)
        parts = [np.random.default_rng(0).permutation(p) for p in cut(run.graphs, rest, 4)]
        training = np.random.default_rng(0).permutation(np.r_[parts[0], parts[1]])
        training = training[run.graphs.sizes[training].cumsum() <= TRAINING_NODES]
        graphs = replace(run.graphs, own_columns=None).fitted_on(training)
        for name, recipe in recipes().items():
            if name in done:
                continue
            learner = recipe.learner(name, run.learner).with_training(epochs=EPOCHS, batch_size=32)
            with tempfile.TemporaryDirectory() as folder, Compute().applied():
                fold = Fold(training, parts[2][:300])
                fit = Fit(
                    Path(folder, "fit.json"),
                    learner.validating_every(3),
                    graphs,
                    fold,
                    0,
                    parts[3][:1000],
                )
                started = time.process_time()
                fit.run(Compute())
                result = fit.finished()
            curve = [
                f"{e['validation_score']:.4g}" for e in result.curve if "validation_score" in e
            ]
            rows.append(
                {"dataset": dataset, "recipe": name, "metric": graphs.task.metric}
                | {"curve": " ".join(curve), "validation": result.validation, "test": result.test}
                | {"seconds": time.process_time() - started}
            )
            pd.DataFrame(rows).to_csv(TABLE, index=False, float_format="%.4g")


def regrets(table: pd.DataFrame, column: str) -> pd.DataFrame:
    """[recipes, datasets]: 0 for a dataset's best recipe, and 1 for its worst."""
    scores = table.assign(score=table[column] * table.metric.map(sign)).pivot(
        index="recipe", columns="dataset", values="score"
    )
    return ((scores.max() - scores) / (scores.max() - scores.min())).fillna(1)


def portfolio(regret: pd.DataFrame, size: int) -> list[str]:
    """Add the recipe that lowers the mean of each dataset's least regret most, again and again."""
    chosen: list[str] = []
    for _ in range(size):
        others = regret.drop(chosen)
        least = others.clip(upper=regret.loc[chosen].min(), axis=1) if chosen else others
        chosen.append((least.mean(axis=1) + 1e-3 * others.mean(axis=1)).idxmin())
    return chosen


def choose() -> None:
    table = pd.read_csv(TABLE)
    validation, test = regrets(table, "validation"), regrets(table, "test")
    for name in portfolio(validation, PORTFOLIO):
        print(name, recipes()[name].model_dump(exclude={"ops"}))
    seconds = table.pivot(index="recipe", columns="dataset", values="seconds")
    random, judged = np.random.default_rng(0), {}
    for dataset in validation:
        others = validation.drop(columns=dataset)
        chosen, costs = portfolio(others, PORTFOLIO), seconds[dataset]
        orders = [costs.sample(frac=1, random_state=random) for _ in range(200)]
        # Random search goes on until it has used the portfolio's time.
        samples = [each.index[each.cumsum() - each < costs[chosen].sum()] for each in orders]
        sets = {
            "portfolio": [chosen],
            "single": [portfolio(others, 1)],
            "random": samples,
        }
        judged[dataset] = {
            method: np.mean([test[dataset][validation[dataset][list(s)].idxmin()] for s in each])
            for method, each in sets.items()
        }
    found = pd.DataFrame(judged).T
    print(found.round(2), found.mean().round(3), sep="\n")
    for method in "single", "random":
        low, high = stats.ttest_rel(found[method], found.portfolio).confidence_interval()
        print(f"{method} minus portfolio, 95%: {low:.2f} to {high:.2f}")


if __name__ == "__main__":
    {"train": train, "choose": choose}[sys.argv[1]]()
