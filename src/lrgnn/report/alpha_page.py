"""alpha.html: the architecture weights of one run or several, to browse without a server."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lrgnn.core.files import read_json
from lrgnn.core.space import Weights, kind_of
from lrgnn.report.text import render

START = Path("state", "alpha.json")  # the weights before the search, and more for the page
_ALIKE = 0.15  # A node that stays so near to the others' mean follows their shared choice.


def read_alpha(folder: Path) -> pd.DataFrame:
    return pd.read_csv(folder / "alpha.csv", keep_default_na=False, dtype={"option": str})


def trajectories(
    table: pd.DataFrame, start: Weights, shared_kinds: Sequence[str] = ()
) -> list[dict[str, Any]]:
    """Each open decision with `weights` [seeds][start and epochs][options], most moved first."""
    found: list[dict[str, Any]] = []
    wide = table.pivot(index=["seed", "epoch"], columns=["decision", "option"], values="weight")
    values, seeds = wide.to_numpy(), wide.index.get_level_values("seed")
    places: dict[str, dict[str, int]] = {}
    for place, (name, option) in enumerate(wide.columns):
        places.setdefault(name, {})[option] = place
    for name, options in places.items():
        if len(options) > 1:
            series = [values[seeds == seed][:, list(options.values())] for seed in seeds.unique()]
            first = [start[name][option] for option in options] if name in start else series[0][0]
            weights = [np.vstack([first, each]) for each in series]
            decision = {"name": name, "kind": kind_of(name), "options": list(options)}
            found.append(decision | {"weights": weights, "of": [name]})
    for kind in shared_kinds:
        group = [each for each in found if each["kind"] == kind]
        means = [np.mean(each, axis=0) for each in zip(*(d["weights"] for d in group), strict=True)]
        alike = [
            d["name"]
            for d in group
            if all(abs(w - m).max() < _ALIKE for w, m in zip(d["weights"], means, strict=True))
        ]
        if len(alike) > 1:
            name = f"{kind}, shared by {len(alike)} nodes"
            shared = group[0] | {"name": name, "weights": means, "of": alike}
            found = [*(each for each in found if each["name"] not in alike), shared]
    for each in found:  # The total variation distance from the start, averaged over the seeds.
        distances = [abs(w[-1] - w[0]).sum() / 2 for w in each["weights"]]
        each["moved"] = round(float(np.mean(distances)), 3)
        each["weights"] = [w.round(3).tolist() for w in each["weights"]]
    return sorted(found, key=lambda each: -each["moved"])


def alpha_page(title: str, folders: Mapping[str, Path]) -> str:
    """A run from before the start was kept is shown against its first epoch."""
    runs = []
    for name, folder in folders.items():
        table = read_alpha(folder)
        extra = read_json(folder / START) if (folder / START).exists() else {}
        decisions = trajectories(table, extra.pop("start", {}), extra.pop("shared_kinds", ()))
        seeds = sorted(table.seed.unique().tolist())
        usual = {"step": "epoch", "seed": seeds[0], "unlearned": [], "note": ""}
        runs.append(usual | extra | {"name": name, "seeds": seeds, "decisions": decisions})
    return render("alpha.html", title=title, runs=runs)
