"""How often the searches of a sweep chose each op and each length of connection."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.lines import Line2D

from lrgnn.config.stored import stored_settings
from lrgnn.core.space import kind_of
from lrgnn.method.space import ON
from lrgnn.nas.history import all_failed
from lrgnn.report.plots import column_figure, literal, to_png

_LENGTH, _LONGEST = "connection length", 5  # Longer ones are counted with that length.
_KINDS = "merge", "aggregator", "readout", _LENGTH


def searched_designs(result: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """For each of LRGNN's networks that a search found: what it chose, and what chance would."""
    settings = stored_settings(result["config"])
    for number, design in enumerate(result["outer_folds"] or [result]):
        supernets = [each for each in result.get("supernets", []) if each["design"] == number]
        is_found = design.get("certainty") and not design.get("adopted")
        if not is_found or design["architecture"].get("model") != "lrgnn":
            continue
        chosen: dict[str, Counter[str]] = defaultdict(Counter)
        offered: dict[str, Counter[str]] = defaultdict(Counter)
        for name in design["certainty"]["all"]:  # those that shape the network
            kind, option = kind_of(name), design["architecture"]["decisions"][name]
            if kind == "connection":
                node, source = map(int, re.findall(r"\d+", name)[-2:])
                length = str(node - source) if node - source < _LONGEST else f"{_LONGEST} or more"
                offered[_LENGTH][length] += 1
                chosen[_LENGTH][length] += option == ON
            elif kind in _KINDS:
                offered[kind].update(list(settings[kind]))
                chosen[kind][option] += 1
        for kind, options in offered.items():
            for option, count in options.items():
                yield {
                    "dataset": result["dataset"]["name"],
                    "kind": kind,
                    "option": option,
                    "share": chosen[kind][option] / max(1, chosen[kind].total()),
                    "chance": count / options.total(),
                    "is_noise": all_failed(supernets),
                }


def choice_shares(designs: Sequence[Mapping[str, Any]]) -> pd.DataFrame:
    """The content of choices.csv: means over the networks that were offered each option."""
    table = pd.DataFrame(designs).groupby(["dataset", "kind", "option"])
    return table.agg(
        share=("share", "mean"),
        standard_error=("share", "sem"),
        chance=("chance", "mean"),
        networks=("share", "size"),
        learned_nothing=("is_noise", "sum"),
    ).reset_index()


def draw_choices(shares: pd.DataFrame) -> bytes:
    """A panel for each kind of decision, with a bar for each dataset."""
    kinds = [kind for kind in _KINDS if kind in set(shares.kind)]
    datasets = list(dict.fromkeys(shares.dataset))
    figure = column_figure(0.55 + 1.25 * len(kinds) + 0.15 * len(datasets))
    width, handles = 0.8 / len(datasets), dict[str, Any]()
    for place, kind in enumerate(kinds, start=1):
        axes = figure.add_subplot(len(kinds), 1, place, title=kind.capitalize(), ylabel="share")
        options = sorted(set(shares.option[shares.kind == kind]))
        for name, own in shares[shares.kind == kind].groupby("dataset"):
            number = datasets.index(name)
            x = np.array([*map(options.index, own.option)]) + (number + 0.5) * width - 0.4
            style: Any = {
                "color": f"C{number % 10}",
                "error_kw": {"linewidth": 0.6, "ecolor": "0.4"},
            }
            bars = axes.bar(x, own.share, width, yerr=own.standard_error.fillna(0), **style)
            axes.hlines(own.chance, x - width / 2, x + width / 2, "black", linewidth=1.2)
            handles[_dataset_label(str(name), shares)] = bars
        axes.set_xticks(range(len(options)), list(map(literal, options)))
        axes.set_ylim(0)
    handles["the share that chance gives"] = Line2D([], [], color="black", linewidth=1.2)
    note = "Error bars: standard error over the networks"
    figure.legend(
        handles.values(), [*handles], title=note, loc="outside lower center", frameon=False
    )
    return to_png(figure)


def _dataset_label(name: str, shares: pd.DataFrame) -> str:
    count, noise = shares.loc[shares.dataset == name, ["networks", "learned_nothing"]].max()
    return literal(
        f"{name}: {count} networks" + (f", {noise} no better than random" if noise else "")
    )
