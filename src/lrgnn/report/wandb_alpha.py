"""Alpha in W&B as a few panels."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from lrgnn.core.space import Weights
from lrgnn.report.alpha_page import COLUMNS, kind_of, trajectories

_CURVES, _BARS, _MAX_ROWS = 8, 25, 200_000  # W&B refuses a longer table.
# key -> W&B's preset chart, its fields, and its title
CHARTS = {
    "alpha/curves": (
        "wandb/lineseries/v0",
        {"step": "epoch", "lineKey": "line", "lineVal": "change"},
        "The decisions that moved most: change since the start",
    ),
    "alpha/movement": (
        "wandb/bar/v0",
        {"label": "decision", "value": "moved"},
        "How far each decision moved",
    ),
}


class AlphaPanels:
    """It gathers the weights from the scalars that every logger gets."""

    def __init__(self, start: Weights, shared_kinds: Sequence[str]) -> None:
        self._start, self._shared, self._rows = start, shared_kinds, list[tuple[Any, ...]]()
        self._names = {
            f"{d}_{option}": (d, option) for d, options in start.items() for option in options
        }
        self.is_stale = False

    def add(self, metrics: Mapping[str, float]) -> dict[str, float]:
        """Returns the mean movement of each kind of decision, for that seed and epoch."""
        series, moved = next(iter(metrics)).removesuffix("/epoch"), dict[str, float]()
        for key, weight in metrics.items():
            if key.startswith("alpha_seed") and (pair := self._names.get(key.partition("/")[2])):
                seed = int(series.removeprefix("search_seed"))
                self._rows.append((seed, metrics[f"{series}/epoch"], *pair, weight))
                moved[pair[0]] = (
                    moved.get(pair[0], 0) + abs(weight - self._start[pair[0]][pair[1]]) / 2
                )
        self.is_stale |= bool(moved)
        by_kind = pd.Series(moved, dtype=float).groupby(kind_of).mean()
        return {f"{series}/moved_{kind}": value for kind, value in by_kind.items()}

    def charts(self) -> dict[str, Any]:
        import wandb

        self.is_stale, found = False, trajectories(self._frame(), self._start, self._shared)
        lines: list[Any] = []
        for each in found[:_CURVES]:
            first, last = each["weights"][0][0], each["weights"][0][-1]
            gained = max(range(len(first)), key=lambda place: last[place] - first[place])
            place = each["options"].index("on") if each["kind"] == "connection" else gained
            for seed, weights in enumerate(each["weights"]):
                line = f"{each['name']}: {each['options'][place]}, seed {seed}"
                lines += [(n, line, row[place] - first[place]) for n, row in enumerate(weights)]
        bars: list[Any] = [(each["name"], each["moved"]) for each in found[:_BARS]]
        return {
            key: wandb.plot_table(
                spec,
                wandb.Table([*fields.values()], list(map(list, rows))),
                fields,
                {"title": title},
            )
            for (key, (spec, fields, title)), rows in zip(
                CHARTS.items(), (lines, bars), strict=True
            )
        }

    def table(self) -> pd.DataFrame:
        """Of a long search, every few epochs and the last."""
        frame = self._frame().query("option != 'off'")
        frame = frame.assign(
            start=[self._start[d][o] for d, o in zip(frame.decision, frame.option, strict=True)]
        )
        return frame[(frame.epoch.max() - frame.epoch) % (1 + 2 * len(frame) // _MAX_ROWS) == 0]

    def _frame(self) -> pd.DataFrame:
        return pd.DataFrame(self._rows, columns=COLUMNS)
