"""What a portfolio tried, what its networks added, and whether its doubts were right."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from lrgnn.core.task import Regression
from lrgnn.report.tested import TestedFold


class Standing(NamedTuple):
    """Of one split, by learner. One that did not finish has only its seconds."""

    validation: dict[str, float]
    seconds: dict[str, float]
    weights: dict[str, float]
    without_networks: float | None  # the ensemble's score; None if no network finished
    status: dict[str, str]  # finished, unfinished or diverged
    not_begun: list[str]  # for lack of time


def summary(
    standings: Sequence[Standing], tested: Sequence[TestedFold], coverage: float
) -> dict[str, Any]:
    def mean(values: Sequence[float | None]) -> float | None:
        return fmean(known) if (known := [each for each in values if each is not None]) else None

    rows: list[dict[str, Any]] = [
        {
            "learner": name,
            "validation": mean([each.validation.get(name) for each in standings]),
            "seconds": round(sum(each.seconds.get(name, 0) for each in standings), 1),
            "weight": round(fmean(each.weights.get(name, 0) for each in standings), 6),
            "status": _status([each.status.get(name) for each in standings]),
        }
        for name in dict.fromkeys(name for each in standings for name in each.seconds)
    ]
    direction, without = tested[0].task.sign, [each.without_networks for each in standings]
    rows.sort(key=lambda r: np.inf if r["validation"] is None else -direction * r["validation"])
    not_begun = [n for n in standings[0].not_begun if all(n in s.not_begun for s in standings)]
    return {
        "leaderboard": rows,
        "not_begun": not_begun,
        "without_networks": None if None in without else mean(without),
        "coverage": _coverage(tested, coverage),
    }


def _status(of_splits: Sequence[str | None]) -> str:
    if "finished" in of_splits:
        done = of_splits.count("finished")
        return "finished" + (
            f" on {done} of {len(of_splits)} folds" if done < len(of_splits) else ""
        )
    return "unfinished" if "unfinished" in of_splits else "diverged"


def _coverage(tested: Sequence[TestedFold], wanted: float) -> dict[str, Any] | None:
    if not isinstance(task := tested[0].task, Regression):
        return None
    ends = [[f.extras[f"{n}_{end}"] for f in tested for n in task.names] for end in ("low", "high")]
    low, high = map(np.concatenate, ends)
    truth = np.concatenate([column for fold in tested for column in fold.targets.numpy().T])
    given = ~np.isnan(low) & ~np.isnan(truth)
    held = float(((low <= truth) & (truth <= high))[given].mean()) if given.any() else None
    return {"wanted": wanted, "test": held, "withheld": float(np.isnan(low).mean())}
