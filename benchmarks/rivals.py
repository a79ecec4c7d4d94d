"""The default search against random search and hand-made networks. No choice sees test data.

python -m benchmarks.rivals LIPOPHILICITY.csv [SEEDS]; it resumes from outputs/rivals if stopped.
The table has smiles, y and split.
"""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path
from statistics import fmean
from typing import Any

from benchmarks.__main__ import PROGRAM
from benchmarks.gaps import paired_gap
from lrgnn.config.compose import configure, typed
from lrgnn.core.files import write_json
from lrgnn.train.learner import make_learner

OUT = Path("outputs/rivals")
COMMON = "protocol=holdout", "budget=brief", "tune.trials=0", "cores=1", "logger=none"
SEARCH = "block=modern", "search.incumbents=false"
HAND_MADE = "residual", "jumping", "gin"
RIVALS = "policy", "random", *HAND_MADE


def options(rival: str, ops: int) -> list[str]:
    if rival == "gin":
        return ["model=gin", f"model.layers={ops}"]
    if rival not in HAND_MADE:  # Seven samples take about as long as the default search.
        return [*SEARCH, f"ops={ops}", f"search={rival}", "search.samples=7"]
    config = configure(*SEARCH, f"ops={ops}")
    learner: Any = make_learner(config.model, config.train).configured(config)
    write_json(saved := OUT / f"{rival}{ops}.json", learner.baselines()[rival].describe())
    return ["command=finetune", typed("architecture", saved)]


def run(out: Path, words: list[str]) -> Any:
    if not (out / "result.json").exists():
        words = [*PROGRAM, *COMMON, *words, typed("out", out)]
        subprocess.run(words, stdout=subprocess.DEVNULL, check=True)
    return json.loads((out / "result.json").read_text())


def row(name: str, results: dict[str, list[Any]]) -> str:
    scale, best, digits = (1, min, 3) if name == "lipophilicity" else (100, max, 1)
    rivals = zip(*(results[each] for each in HAND_MADE), strict=True)
    chosen = [best(each, key=lambda result: result["validation"]["mean"]) for each in rivals]
    scores = [
        [scale * result["test"]["mean"] for result in each]
        for each in (results["policy"], results["random"], chosen)
    ]
    cells = [" ".join(f"{score:.{digits}f}" for score in each) for each in scores]
    cells += [paired_gap(scores[0], other, digits) for other in scores[1:]]
    seconds = [fmean(r["seconds"]["search"] for r in results[each]) for each in RIVALS[:2]]
    return f"| {name} | {' | '.join(cells)} | {seconds[0]:.0f}, {seconds[1]:.0f} |"


def main(table: str, seeds: str = "3") -> None:
    molecules = ["dataset=smiles", typed("dataset.path", table), "dataset.split=split"]
    datasets = {"nci1": ["dataset=nci1"], "nci109": ["dataset=nci109"]}
    datasets |= {"paths": ["dataset=paths"], "lipophilicity": molecules}
    OUT.mkdir(parents=True, exist_ok=True)
    words = {
        (name, rival): [*datasets[name], *options(rival, 12 if name == "paths" else 8)]
        for name, rival in product(datasets, RIVALS)
    }
    jobs = {
        (seed, *pair): [*words[pair], f"seed={seed}"]
        for seed in range(int(seeds))
        for pair in words
    }
    results: dict[str, dict[str, list[Any]]] = {n: {r: [] for r in RIVALS} for n in datasets}
    with ThreadPoolExecutor(2) as pool:
        done = pool.map(lambda job: run(OUT / "-".join(map(str, job)), jobs[job]), jobs)
        for (_, name, rival), result in zip(jobs, done, strict=True):
            results[name][rival].append(result)
    print("| | Default search | Random search | Hand-made | Minus random | Minus hand-made | s |")
    print("| --- " * 7 + "|")
    for name, each in results.items():
        print(row(name, each))
    names = "nci1", "nci109", "paths"
    print(row("pooled", {r: [each for n in names for each in results[n][r]] for r in RIVALS}))


if __name__ == "__main__":
    main(*sys.argv[1:])
